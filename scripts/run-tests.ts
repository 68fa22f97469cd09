// Runs one suite with Node's test runner. A skipped test counts as a failure.
import { globSync } from 'node:fs';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';

const TEST_TIMEOUT_MS = 600_000;
const SUITES: Record<string, string[]> = {
  unit: ['{src,bench,extension}/**/*.test.ts', 'test/{,snapshots/}*.test.ts'],
  system: ['test/system/**/*.test.ts'],
};

const [suite = 'unit', ...filePatterns] = process.argv.slice(2);
const files = globSync(filePatterns.length > 0 ? filePatterns : (SUITES[suite] ?? []), {
  exclude: ['**/node_modules/**'],
}).sort();
if (files.length === 0) throw new Error(`No test file matches ${filePatterns.join(' ') || suite}.`);

run({ files, concurrency: 2, timeout: TEST_TIMEOUT_MS })
  .on('test:summary', ({ success, counts }) => {
    if (!success || counts.skipped + counts.todo + counts.cancelled > 0) process.exitCode = 1;
  })
  .compose(spec)
  .pipe(process.stdout);
