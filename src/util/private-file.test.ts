import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { writeFileAtomically } from './private-file.ts';

test('a failed rename leaves no temporary file', () => {
  const directory = createTempDirectory();
  mkdirSync(join(directory, 'target'));
  assert.throws(() => writeFileAtomically(join(directory, 'target'), 'content'), { code: 'EISDIR' });
  assert.deepEqual(readdirSync(directory), ['target']);
});
