import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { packageRoot } from '../util/package-paths.ts';
import { TRANSFORMS } from './index.ts';

const page = readFileSync(join(packageRoot, 'docs/formats.md'), 'utf8');

test('the example in docs/formats.md prints its documented output', () => {
  const [, program, expectedOutput] = /```js\n(.*?\/\/ (.*?))\n```/s.exec(page);
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', program], {
    cwd: packageRoot,
    encoding: 'utf8',
  });
  assert.equal(output.trim(), expectedOutput);
});

test('docs/formats.md lists every format and transform', () => {
  for (const name of TRANSFORMS) assert.match(page, new RegExp(`\`(?:[\\w -]*--type )?${name}\``));
});
