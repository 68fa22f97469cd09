import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { protectSettings } from '../../config/protect-settings.ts';
import { createToolTurn } from '../compress-conversation.fixture.ts';
import { findProtectedEntries, ProtectionMatcher } from './protection-matcher.ts';

const createRules = (rules) => ({ protectedTools: [], protectedCommands: [], protectedPaths: [], ...rules });
const toCall = (call) => (typeof call === 'string' ? { name: 'Bash', input: { command: call } } : call);
const createRead = (file_path) => ({ name: 'Read', input: { file_path } });
const createScript = (input) => ({ name: 'exec', input });

function assertMatches(rules, protectedCalls, otherCalls) {
  const isProtected = (call) => new ProtectionMatcher(createRules(rules)).matchOutput('', toCall(call));
  assert.deepEqual(
    protectedCalls.filter((call) => !isProtected(call)),
    [],
  );
  assert.deepEqual(otherCalls.filter(isProtected), []);
}

test("a tool glob matches under every agent's prefix, in a router and in a script", () => {
  const toCalls = (...names) => names.map((name) => ({ name, input: {} }));
  for (const glob of ['mcp__vault__*', 'vault_*', 'Read_Secret', '{get,read}_secre?']) {
    assertMatches(
      { protectedTools: [glob] },
      [
        ...toCalls('mcp__vault__read_secret', 'mcp_vault_read_secret', 'vault_read_secret', 'Vault.read-secret'),
        { name: 'read_secret', namespace: 'mcp__vault', input: {} },
        { name: 'call_tool', input: { tool_name: 'vault_read_secret' } },
        createScript('text(await tools.mcp__vault__read_secret({}))'),
      ],
      [...toCalls('Read', 'mcp__myvault__list', 'thread_secret'), 'echo vault_read_secret'],
    );
  }
  assertMatches({ protectedTools: ['mcp__*'] }, toCalls('mcp__a__b', 'mcp_a_b'), toCalls('Bash'));
});

test('a command glob matches whole words in compound and wrapped commands', () => {
  for (const glob of ['kubectl get secret*', 'kubectl * secret?', 'KUBECTL get {secrets,cm} *', '*get secrets*']) {
    assertMatches(
      { protectedCommands: [glob] },
      [
        'kubectl get secrets',
        'cd infra && KUBECONFIG=a sudo /usr/bin/kubectl -n prod get  "secrets" -o yaml | head',
        'echo $(kubectl.exe get \\\n  secrets)',
        { name: 'shell', input: { command: ['bash', '-lc', 'ls;kubectl get secrets'] } },
        createScript('await tools.exec_command({cmd:"ls\\nkubectl get secrets"})'),
      ],
      [
        'kubectl get pods && echo secrets',
        { name: 'Bash', input: { command: 'ls', description: 'kubectl get secrets' } },
      ],
    );
  }
  assertMatches({ protectedCommands: ['env'] }, ['env', 'env|sort'], ['envsubst', 'cat .env', 'cross-env a']);
});

test('a path glob matches relative and absolute paths, through dot directories and directory changes', () => {
  for (const glob of ['config/prod/**', '/home/ada/.work/config/prod', '~/.work/**/prod/*.yml', 'Config/Prod/']) {
    assertMatches(
      { protectedPaths: [glob] },
      [
        createRead('/home/ada/.work/config/prod/db.yml'),
        createRead('C:\\home\\ada\\.work\\CONFIG\\dev\\..\\prod\\db.yml'),
        { name: 'mcp__fs__load', input: { sources: ['file:///home/ada/.work/config/prod/a b.yml'] } },
        'head <./config/prod/db.yml',
        'cd config && cat prod/db.yml',
        { name: 'exec_command', input: { cmd: 'cat db.yml', workdir: '/home/ada/.work/config/prod' } },
        createScript('await tools.exec_command({cmd: "cat prod/db.yml", workdir: "/home/ada/.work/config"})'),
      ],
      [createRead('/home/ada/.work/config/production/db.yml'), 'cat db.yml', 'ls config'],
    );
  }
  assertMatches(
    { protectedPaths: ['.env', '*.pem'] },
    ['cat .env*', 'cat .a/.b.PEM'],
    ['ls *', 'cat *.ts', 'cat a.env'],
  );
});

test("a result with a protected file's search hits or diff is protected, and a listing is not", () => {
  const matcher = new ProtectionMatcher(createRules({ protectedPaths: ['secrets'] }));
  const isProtected = (text) => matcher.matchOutput(`src/a.ts:1:x\n${text}`, toCall('./search'));
  for (const text of [
    './secrets/db.txt:3:key',
    'secrets/db-3-key',
    'secrets/db.txt:key',
    'secrets/db.txt\n3:key',
    'File: secrets/db.txt\nL3: key',
    'diff --git a/secrets/db b/secrets/db',
    '==> secrets/db <==',
    JSON.stringify({ output: 'secrets/db.txt:3:key' }),
  ])
    assert.ok(isProtected(text), text);
  assert.ok(!isProtected('secrets/db.txt\nsrc/b.ts:2:import secrets'));
});

test("a call that reads more of a protected command's output is protected, as is a result without its call", () => {
  const rules = createRules({ protectedCommands: ['vault'], protectedPaths: ['/app/hr/*.csv'] });
  const isLastProtected = (...turns) => {
    const entries = turns.flatMap(([call, text = '']) => createToolTurn(text, toCall(call)));
    return findProtectedEntries(entries, rules).has(entries.at(-1));
  };
  for (const [notice, call] of [
    ['Process running with session ID 4711', { name: 'write_stdin', input: { session_id: 4711, chars: '' } }],
    ['Script running with cell ID 3', { name: 'wait', input: { cell_id: '3' } }],
    ['Command running in background with ID: b7x', { name: 'TaskOutput', input: { task_id: 'b7x' } }],
    ['Output is being written to: /tmp/tasks/b7x.output', createRead('/tmp/tasks/b7x.output')],
    ['Full output saved to: /p/tool-results/k2.txt', 'tail /p/tool-results/k2.txt'],
  ]) {
    assert.ok(isLastProtected(['vault read a', notice], [call]), notice);
    assert.ok(!isLastProtected(['make', notice], [call]), notice);
  }
  assert.ok(isLastProtected(['cd /app/hr'], ['cat pay.csv']));
  assert.ok(!isLastProtected(['cd /app/hr'], ['cd ..'], ['cat pay.csv']));
  assert.equal(findProtectedEntries([{ kind: 'result', callId: 'unknown', text: '' }], rules).size, 1);
});

test('any glob compiles, and a protected command stays protected inside any other', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab1 *?/.\\"\'{},([$|\n') });
  fc.assert(
    fc.property(text, text, text, (glob, before, after) => {
      const rules = { protectedTools: [glob], protectedCommands: [glob, 'vault read'], protectedPaths: [glob] };
      assertMatches(rules, [`${before}; vault read; ${after}`], []);
    }),
    { seed: 1 },
  );
});

test('a comma inside braces does not separate globs, and unbalanced braces are an error', () => {
  const { parse } = protectSettings.protectedPaths;
  assert.deepEqual(parse(' *.{pem,key}, hr/**\r\n\r\n.env,'), ['*.{pem,key}', 'hr/**', '.env']);
  assert.throws(() => parse(['*.{pem']), /balanced/);
});
