import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { test } from 'node:test';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { createRunDirectory, removeOrphanedRunDirectories } from './run-directory.ts';

test("a killed run's directory is removed, and a live run's is kept", async () => {
  const directory = createTempDirectory();
  Object.assign(process.env, { TMPDIR: directory, TEMP: directory });
  const script = `(await import('${import.meta.resolve('./run-directory.ts')}')).createRunDirectory();
    process.kill(process.pid, 'SIGKILL');`;
  spawnSync(process.execPath, ['-e', script]);
  using liveDirectory = createRunDirectory();
  assert.equal(readdirSync(directory).length, 2);
  await removeOrphanedRunDirectories();
  assert.deepEqual(readdirSync(directory), [basename(liveDirectory.path)]);
});
