import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findLayerViolations } from '../scripts/lint-layers.ts';
import { writeFiles } from './support/real-agents.ts';
import { createTempDirectory } from './support/temp-directory.ts';

function lintFiles(files) {
  const sourceDirectory = createTempDirectory();
  writeFiles(sourceDirectory, files);
  return findLayerViolations(sourceDirectory);
}

const IMPORT_STATEMENTS = [
  "import { value } from 'SPECIFIER';",
  "import 'SPECIFIER';",
  "import type { Value } from 'SPECIFIER';",
  "export { value } from 'SPECIFIER';",
  "export type { Value } from 'SPECIFIER';",
  "export * from 'SPECIFIER';",
  "const loadModule = () => import('SPECIFIER');",
  'const loadModule = () => import(`SPECIFIER`);',
  "type Value = import('SPECIFIER').Value;",
];

for (const statement of IMPORT_STATEMENTS) {
  test(`layer order and cycles are checked for: ${statement}`, () => {
    const createImport = (specifier) => statement.replace('SPECIFIER', specifier);
    assert.deepEqual(lintFiles({ 'server/a.ts': createImport('../store/b.ts'), 'store/b.ts': '' }), []);
    assert.deepEqual(lintFiles({ 'server/a.ts': '', 'store/b.ts': createImport('../server/a.ts') }), [
      'store/b.ts -> server/a.ts: store/ precedes server/ in LAYERS',
    ]);
    assert.deepEqual(lintFiles({ 'util/a.ts': createImport('./b.ts'), 'util/b.ts': "import './a.ts';" }), [
      'util/a.ts -> util/b.ts -> util/a.ts: import cycle',
    ]);
  });
}

test('a directory or top-level module that LAYERS does not list is a violation', () => {
  assert.deepEqual(lintFiles({ 'helpers/a.ts': '', 'index.ts': '' }).sort(), [
    'helpers: not a directory listed in LAYERS',
    'index.ts: not a directory listed in LAYERS',
  ]);
});

test('engine/ may import only util/, even among the preceding layers', () => {
  const files = { 'engine/a.ts': "import '../util/b.ts'; import '../types/c.ts';", 'util/b.ts': '', 'types/c.ts': '' };
  assert.deepEqual(lintFiles(files), ['engine/a.ts -> types/c.ts: engine/ may depend only on util/']);
});

test('provider-api/ must not reach store/ through a re-export', () => {
  const files = {
    'provider-api/a.ts': "import type { Row } from '../policy/b.ts';",
    'policy/b.ts': "export type { Row } from '../store/c.ts';",
    'store/c.ts': '',
  };
  assert.deepEqual(lintFiles(files), [
    'provider-api/a.ts -> policy/b.ts -> store/c.ts: provider-api/ must not depend on store/',
  ]);
});

for (const path of ['middleware/client/a.ts', 'middleware/adapters/a.ts']) {
  test(`${path} must not reach a Node-only API at run time`, () => {
    const lintDependency = (source, statement = "import '../../util/b.ts';") =>
      lintFiles({ [path]: statement, 'util/b.ts': source });
    for (const [source, api] of [
      ["import 'node:fs';", 'node:fs'],
      ["await import('path');", 'path'],
      ["Buffer.from('');", 'Buffer'],
      ['const { env } = process;', 'process'],
    ]) {
      assert.deepEqual(lintDependency(source), [
        `${path} -> util/b.ts: the middleware client and adapters must not use Node-only APIs (${api})`,
      ]);
      assert.deepEqual(lintDependency(source, "import type { Value } from '../../util/b.ts';"), []);
    }
    assert.deepEqual(lintDependency("globalThis.process?.getBuiltinModule('node:fs'); let bytes: Buffer;"), []);
  });
}

test('tests, fixtures, comments and strings are exempt, but source files must not import a fixture', () => {
  const statement = "import '../cli/a.ts';";
  const files = {
    'cli/a.ts': '',
    'util/b.test.ts': statement,
    'util/b.fixture.ts': statement,
    'util/b.ts': `// ${statement}\nconst text = "${statement}";`,
  };
  assert.deepEqual(lintFiles(files), []);
  assert.deepEqual(lintFiles({ ...files, 'util/c.ts': "import './b.fixture.ts';" }), [
    'util/c.ts -> util/b.fixture.ts: source files must not import tests, fixtures or files outside src/',
  ]);
});
