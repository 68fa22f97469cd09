// Sets up the cavemem npm package for the same workload. It has no command that imports observations with their
// vectors.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { NewObservation } from '../../src/memory/observation.ts';
import { MODEL_ID } from '../../src/memory/vectors/model-files.ts';
import { DIMENSIONS, type EmbedFunction } from '../../src/memory/vectors/vector.ts';
import { Database } from '../../src/util/sqlite-database.ts';
import { createMemorySubject, type MemorySubject } from './subject.ts';

export function createPeerSubject(packageDirectory: string, modelDir: string): MemorySubject {
  const peer = createMemorySubject(join(packageDirectory, 'dist/index.js'), modelDir);
  // Otherwise its hooks start a daemon.
  peer.runCommand(['config', 'set', 'embedding.autoStart', 'false']);
  peer.runCommand(['hook', 'run', 'session-start'], '{"session_id":"first"}');
  cpSync(modelDir, join(peer.home, '.cavemem/models'), { recursive: true });
  return peer;
}

export async function populatePeerDatabase(
  { home }: MemorySubject,
  observations: NewObservation[],
  embed: EmbedFunction,
): Promise<void> {
  using database = new Database(join(home, '.cavemem/data.db'));
  const insertSession = database.prepare("INSERT OR IGNORE INTO sessions (id, ide, started_at) VALUES (?, 'bench', ?)");
  const insertObservation = database.prepare(
    'INSERT INTO observations (session_id, kind, content, compressed, ts) VALUES (?, ?, ?, 0, ?)',
  );
  const insertVector = database.prepare('INSERT INTO embeddings VALUES (?, ?, ?, ?)');
  database.exec('BEGIN');
  for (const { session_id, kind, content, ts } of observations) {
    insertSession.run(session_id, ts);
    insertVector.run(
      insertObservation.run(session_id, kind, content, ts).lastInsertRowid,
      MODEL_ID,
      DIMENSIONS,
      await embed(content),
    );
  }
  database.exec('COMMIT');
}
