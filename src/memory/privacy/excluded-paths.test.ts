import assert from 'node:assert/strict';
import { test } from 'node:test';
import { containsExcludedPath, dropExcludedLines } from './excluded-paths.ts';

const hasExcludedPath = (text) => containsExcludedPath(text, ['secrets/', 'config/**/*.{yml,json}', 'My Papers']);
const filterOutput = (output) => dropExcludedLines(output, []);

test("env files, key files and the user's globs are detected in paths and commands", () => {
  for (const text of [
    '.env',
    '/a/.hidden/.ENV.local',
    'C:\\app\\.env',
    'cat .env|wc',
    'source ./prod.env && go run .',
    'node --env-file=.env x',
    'cat ~/.ssh/config',
    'tls/server.key',
    'cat .env*',
    'git show HEAD:.env',
    '/repo/secrets/a/b.txt',
    'config/prod/db.yml',
    'cat "My Papers/tax.txt"',
  ]) {
    assert.ok(hasExcludedPath(text), text);
  }
  for (const text of [
    'src/environment.ts',
    'node -p process.env',
    'echo process.env.HOME',
    'keys.ts',
    'config/a.ts',
    'my-secrets.md',
  ]) {
    assert.ok(!hasExcludedPath(text), text);
  }
});

test('lines from excluded files are removed from search output and diffs', () => {
  assert.equal(filterOutput('a.ts:1:HOST\n./.env:2:HOST=x\n.env-3-PORT=y\nb.ts:1:HOST'), 'a.ts:1:HOST\nb.ts:1:HOST');
  assert.equal(filterOutput('File: .env\nL2: HOST=x\nFile: a.ts\nL1: HOST'), 'File: a.ts\nL1: HOST');
  assert.equal(
    filterOutput('diff --git a/.env b/.env\n+HOST=x\ndiff --git a/a.ts b/a.ts\n+y'),
    'diff --git a/a.ts b/a.ts\n+y',
  );
});
