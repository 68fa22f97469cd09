// Reads the data.db of the cavemem npm package. It opens a copy, because even a read-only SQLite connection creates
// files next to a database in WAL mode.
import { copyFileSync, existsSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Database } from '../../util/sqlite-database.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import type { ImportedObservation } from '../observation.ts';

// Turn summaries are the agent's replies. Session summaries only concatenate them, so they are skipped.
const SELECT_ALL_OBSERVATIONS = `
  SELECT session_id, ts, kind, content, ide, cwd
  FROM (SELECT session_id, ts, kind, content, id FROM observations
        UNION ALL SELECT session_id, ts, 'assistant_reply', content, id FROM summaries WHERE scope = 'turn') AS kept
  LEFT JOIN sessions ON sessions.id = session_id
  ORDER BY ts, kept.id`;

type Row = Pick<ImportedObservation, 'session_id' | 'ts' | 'kind' | 'content'> & {
  ide: string | null;
  cwd: string | null;
};

export function readCavememDatabase(path: string): ImportedObservation[] {
  using tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'cavemem-import-'));
  const copyPath = join(tempDirectory.path, 'data.db');
  for (const suffix of ['', '-wal']) if (existsSync(path + suffix)) copyFileSync(path + suffix, copyPath + suffix);
  try {
    using database = new Database(copyPath);
    return (database.prepare(SELECT_ALL_OBSERVATIONS).all() as Row[]).map(({ ide, cwd, ...row }) => {
      return { ...row, agent: /^(?!unknown)[a-z]+/.exec(ide ?? '')?.[0], cwd: cwd ?? undefined };
    });
  } catch (error) {
    throw new UserError(
      `${path} is not a database of the cavemem npm package (${getErrorMessage(error)}). To transfer a caveman-ts database, use: cavemem export`,
    );
  }
}
