// When the database stays locked past a hook's short busy timeout, the hook writes its sanitized observation to a spool
// directory next to the database. The next process that opens the database drains the spool.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isSqliteBusy } from '../../util/open-sqlite.ts';
import { writePrivateFile } from '../../util/private-file.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import type { NewObservation } from '../observation.ts';
import { findDuplicateObservation } from '../store/add-observation.ts';
import { getSpoolDirectory, type MemoryStore } from '../store/open-store.ts';
import { recordObservation } from './record-observation.ts';

/** Bounds the time that a single hook spends on the backlog of a long outage. */
const MAX_DRAIN_COUNT = 200;

export function spoolObservation(storePath: string, observation: NewObservation): void {
  writePrivateFile(
    join(getSpoolDirectory(storePath), `${observation.ts}-${crypto.randomUUID()}.json`),
    JSON.stringify(observation),
  );
}

/** Returns the number of spool files that were drained. */
export function drainSpool(store: MemoryStore): number {
  const spoolDirectory = getSpoolDirectory(store.path);
  const names = readdirSync(spoolDirectory).filter((name) => name.endsWith('.json'));
  const paths = names
    .sort()
    .slice(0, MAX_DRAIN_COUNT)
    .map((name) => join(spoolDirectory, name));
  if (paths.length === 0) return 0;
  try {
    store.runTransaction(() => {
      // Another process may already have drained the same files.
      const observations: NewObservation[] = paths.map(readTextFile).flatMap((text) => (text ? JSON.parse(text) : []));
      for (const observation of observations)
        if (!findDuplicateObservation(store, observation)) recordObservation(store, observation);
    });
  } catch (error) {
    if (isSqliteBusy(error)) return 0;
    throw error;
  }
  for (const path of paths) rmSync(path, { force: true });
  return paths.length;
}
