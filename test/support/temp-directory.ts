import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const directories = [];
process.once('exit', () => {
  for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
});

/** Creates an empty directory that is removed when the test process exits. */
export function createTempDirectory(prefix = 'caveman-test-') {
  directories.push(realpathSync(mkdtempSync(join(tmpdir(), prefix))));
  return directories.at(-1);
}
