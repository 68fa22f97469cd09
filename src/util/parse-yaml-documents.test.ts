import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseYamlDocuments } from './parse-yaml-documents.ts';

test('parses a file with a BOM, CRLF line endings and empty documents', () => {
  assert.deepEqual(parseYamlDocuments('\uFEFF# comment\r\n---\r\nmode: off\r\nport: 1\r\n---\r\n'), [
    { mode: 'off', port: 1 },
  ]);
  assert.deepEqual(parseYamlDocuments('# comment\n'), []);
});

test('an error gives the line and column, and does not quote the value', () => {
  for (const source of ['a: 1\na: hunter2', 'a: 1\nb: !hunter2', 'a: 1\nb: |hunter2', 'a: 1\nb: "hunter2'])
    assert.throws(() => parseYamlDocuments(source), { message: /^(?!.*hunter2).* \(2:\d+\)$/ });
});
