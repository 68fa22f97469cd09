// A run's temporary directories can hold the team token. Their names contain the owner's host and pid, so that a later
// run can delete those of a run that was killed.
import { hash } from 'node:crypto';
import { mkdtempDisposableSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isProcessRunning } from '../util/is-process-running.ts';

/** Containers can share a temporary directory, but not their pids. */
const NAME_PREFIX = `caveman-run-${hash('sha256', hostname()).slice(0, 4)}-`;

export const createRunDirectory = () => mkdtempDisposableSync(join(tmpdir(), `${NAME_PREFIX}${process.pid}-`));

/** Never rejects: a directory of another user stays. */
export async function removeOrphanedRunDirectories(): Promise<void> {
  const names = await readdir(tmpdir()).catch(() => []);
  const orphanedNames = names.filter(
    (name) => name.startsWith(NAME_PREFIX) && !isProcessRunning(Number.parseInt(name.slice(NAME_PREFIX.length), 10)),
  );
  await Promise.allSettled(orphanedNames.map((name) => rm(join(tmpdir(), name), { recursive: true })));
}
