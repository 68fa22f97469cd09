import assert from 'node:assert/strict';
import { test } from 'node:test';
import { classifyCall } from './classify-call.ts';

const getVerbatimThreshold = (name, input) => classifyCall({ name, input }).verbatimBelowChars;
const getShellThreshold = (command) => getVerbatimThreshold('Bash', { command });

test('read tools under any name, and sub-agent reports, are verbatim', () => {
  const calls = [
    ['Read', { file_path: '/a/b.json' }],
    ['read', { filePath: 'a.txt' }],
    ['read_file', { absolute_path: 'a' }],
    ['read_many_files', { include: ['a.log', 'b.ts'] }],
    ['mcp__filesystem__read_text_file', { path: 'a.md' }],
    ['fs_read', { path: 'a' }],
    ['viewFile', { target: 'a' }],
    ['mcp__github__get_file_contents', { path: 'README.md' }],
    ['str_replace_based_edit_tool', { command: 'view', path: '/a.py' }],
    ['execute-tool', { tool_name: 'read_file', params: { path: 'a.py' } }],
    ['Edit', { file_path: 'a.ts', old_string: 'a', new_string: 'b' }],
    ['Task', { prompt: 'look' }],
    ['Agent', { prompt: 'look' }],
    ['wait_agent', {}],
    ['activate_skill', { name: 'x' }],
  ];
  for (const [name, input] of calls) assert.equal(getVerbatimThreshold(name, input), Infinity, name);
});

test('data files, searches and other tools are not verbatim', () => {
  for (const extension of ['log', 'out', 'output', 'CSV', 'tsv', 'jsonl', 'ndjson', 'lock']) {
    assert.equal(getVerbatimThreshold('Read', { file_path: `/a/b.${extension}` }), 0, extension);
  }
  assert.equal(getVerbatimThreshold('Grep', { pattern: 'x', path: 'a.ts' }), 0);
  assert.equal(getVerbatimThreshold('mcp__github__pull_request_read', { pullNumber: 1 }), 0);
});

test('source and instructions printed through the shell are verbatim, also in command chains', () => {
  const commands = [
    'cat a.py',
    'wc -l a.go && sed -n 1,60p b.rs',
    "nl -ba f.ts | sed -n '10,40p'",
    'cd app; head -50 Makefile',
    'for f in a.ts b.ts; do cat "$f"; done',
    'git show HEAD~1:src/a.java | sed -n 1,80p',
    "find . -name '*.c' | xargs cat",
    'sed -n 1,200p ~/.codex/skills/plan/references/steps.md',
    'cat AGENTS.md',
    'Get-Content .\\src\\App.cs',
    'false || /bin/cat a.sh',
  ];
  for (const command of commands) assert.equal(getShellThreshold(command), Infinity, command);
  assert.equal(getVerbatimThreshold('shell', { command: ['cat', 'a.py'] }), Infinity);
  assert.equal(getVerbatimThreshold('exec', 'text(await tools.exec_command({cmd:"sed -n 1,9p a.py"}))'), Infinity);
});

test('printed Markdown and config are verbatim below 16 KiB; truncated pipes and logs are not', () => {
  assert.equal(getShellThreshold('cat README.md'), 16 * 1024);
  assert.equal(getShellThreshold('cat values.yaml'), 16 * 1024);
  for (const command of ['pytest tests/a.py | tail -50', 'tail -n 500 app.log', 'npm test', 'rg foo src/a.ts']) {
    assert.equal(getShellThreshold(command), 0, command);
  }
});

test('addsLineNumbers is true only for commands that number lines', () => {
  const addsLineNumbers = (command) => classifyCall({ name: 'Bash', input: { command } }).addsLineNumbers;
  assert.deepEqual(['nl -ba a.py', 'cat -n a.py', 'cat a.py'].map(addsLineNumbers), [true, true, false]);
});

test('retrieve calls are detected under every tool prefix, in scripts and as a shell command', () => {
  const names = [
    'caveman_retrieve',
    'mcp__x__caveman_retrieve',
    'mcp_caveman_caveman_retrieve',
    'caveman_caveman_retrieve',
  ];
  for (const name of names) assert.ok(classifyCall({ name, input: {} }).isRetrieveCall, name);
  assert.ok(
    classifyCall({ name: 'exec', input: 'await tools.mcp__caveman__caveman_retrieve({handle:"x"})' }).isRetrieveCall,
  );
  assert.ok(classifyCall({ name: 'Bash', input: { command: 'caveman retrieve ccr_1 --lines 1-9' } }).isRetrieveCall);
  assert.ok(!classifyCall({ name: 'notcaveman_retrieve', input: {} }).isRetrieveCall);
});

test('deeply nested arguments do not overflow the stack', () => {
  assert.equal(getVerbatimThreshold('Bash', JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`)), 0);
});
