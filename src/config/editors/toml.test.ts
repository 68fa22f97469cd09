import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { formatInlineToml, parseToml, setTomlTable } from './toml.ts';

const PATH = ['mcp_servers', 'our server'];
const TABLE = { command: 'C:\\Program Files\\node.exe', args: ['a "b"'], tools: { x: { approval_mode: 'approve' } } };
const parseToPlainObject = (text) => JSON.parse(JSON.stringify(parseToml(text, 'x')));

const fragments = [
  '# a comment\nmodel = "x" # why\n',
  'notes = """\n[mcp_servers.other]\n"""\n',
  '\n# servers\n[mcp_servers.a]\ncommand = "a"\n',
  '[tui]\nratio = 1.0\nrows = [\n  [1],\n]\n\n',
  '# the end\n',
  '[last]\nbreak = false',
];

test('adding a table and removing it restores the original text', async () => {
  await fc.assert(
    fc.property(fc.subarray(fragments), fc.constantFrom('\n', '\r\n'), (selectedFragments, lineEnding) => {
      const text = selectedFragments.join('').replaceAll('\n', lineEnding);
      const edited = setTomlTable(text, PATH, TABLE);
      assert.deepEqual(parseToPlainObject(edited).mcp_servers['our server'], TABLE);
      assert.equal(setTomlTable(edited, PATH, TABLE), edited);
      assert.equal(setTomlTable(edited, PATH, undefined), text);
    }),
    { seed: 1 },
  );
});

test('removing a table removes its sub-tables, and preserves the comment of the next table', () => {
  const text = '[mcp_servers."our server"]\na = 1\n[mcp_servers."our server".env]\nB = "b"\n\n# mine\n[tui]\nx = 1\n';
  assert.equal(setTomlTable(text, PATH, undefined), '# mine\n[tui]\nx = 1\n');
});

test('adds an entry to an inline table', () => {
  const text = 'mcp_servers = { a = { command = "a" } } # mine\n';
  const edited = setTomlTable(text, PATH, TABLE);
  assert.deepEqual(parseToPlainObject(edited).mcp_servers, { a: { command: 'a' }, 'our server': TABLE });
  assert.equal(setTomlTable(edited, PATH, undefined), text);
});

test('any ASCII string round-trips as a key and as a value', async () => {
  await fc.assert(
    fc.property(fc.string({ unit: 'binary-ascii' }), (text) => {
      assert.equal(parseToPlainObject(`a = ${formatInlineToml({ [`k${text}`]: [text] })}`).a[`k${text}`][0], text);
    }),
    { seed: 1 },
  );
});
