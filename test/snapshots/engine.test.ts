// Pins the exact replacement of each real output. After an intended change, review the diff that this command makes:
//   node --test --test-update-snapshots test/snapshots/engine.test.ts
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compress } from '../../src/engine/index.ts';
import { CASES } from './cases.ts';

const FIXTURES_DIRECTORY = join(import.meta.dirname, 'fixtures');

function saveSnapshot(t, name, { text, format, transforms }, original) {
  const snapshot = `format: ${format}\ntransforms: ${transforms.join(' ')}\n\n${text === original ? '(unmodified)' : text}`;
  t.assert.fileSnapshot(snapshot, join(import.meta.dirname, 'expected', `${name}.snapshot`), { serializers: [String] });
}

for (const [name, task, evidence] of CASES) {
  const original = readFileSync(join(FIXTURES_DIRECTORY, `${name}.txt`), 'utf8');

  test(`${name}: the replacement shows the evidence and matches its snapshot`, (t) => {
    const result = compress(original, { query: { task } });
    for (const expected of evidence) {
      assert.match(result.text, expected instanceof RegExp ? expected : new RegExp(RegExp.escape(expected)));
    }
    saveSnapshot(t, name, result, original);
  });

  test(`${name}: the lossless replacement matches its snapshot`, (t) => {
    saveSnapshot(t, `${name}.lossless`, compress(original, { lossy: false }), original);
  });
}

test('every fixture has a case', () => {
  assert.deepEqual(globSync('*.txt', { cwd: FIXTURES_DIRECTORY }).sort(), CASES.map(([name]) => `${name}.txt`).sort());
});
