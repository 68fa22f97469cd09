import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadWithCodeCache } from './load-with-code-cache.ts';

async function runBundle(directory, value) {
  const bundlePath = join(directory, 'bundle.cjs');
  writeFileSync(bundlePath, `module.exports = () => ${value};`);
  const bundle = loadWithCodeCache(bundlePath, () => join(directory, 'cache'));
  const result = bundle.exports();
  await bundle.saveCodeCache();
  return result;
}

test('ignores the bytecode of a different source with the same length', async () => {
  const directory = createTempDirectory();
  for (const value of [1, 2, 2]) assert.equal(await runBundle(directory, value), value);
});

test('replaces a cache file whose bytecode is corrupt or truncated', async () => {
  const directory = createTempDirectory();
  const cachePath = join(directory, 'cache');
  await runBundle(directory, 1);
  const content = readFileSync(cachePath);
  for (const corruptContent of [Buffer.from(content).fill(0xff, 100, 200), content.subarray(0, 300)]) {
    writeFileSync(cachePath, corruptContent);
    assert.equal(await runBundle(directory, 1), 1);
    assert.notDeepEqual(readFileSync(cachePath), corruptContent);
  }
});
