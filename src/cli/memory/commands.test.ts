import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runBin } from '../../../test/support/run-bin.ts';
import { createMemoryFixture, readAllFiles, writeFile } from '../../memory/memory.fixture.ts';

test('save, search, show, export and forget work through cavemem and caveman memory', async () => {
  const { runCavemem, env, project, home } = await createMemoryFixture();
  assert.equal(
    (await runBin('caveman', ['memory', 'save', 'Use', 'pnpm'], { env, cwd: project })).stdout,
    'Saved as #1.\n',
  );
  assert.match((await runCavemem(['save', '-'], { input: 'token=abc123' })).stdout, /#2, without its private parts/);
  assert.equal(
    JSON.parse((await runCavemem(['search', 'pnpm', '--json', '--project', project], { cwd: home })).stdout)[0].id,
    1,
  );
  assert.match((await runCavemem(['show', '#1'])).stdout, /^#1 .* explicit, session notes\nUse pnpm\n$/);
  assert.equal(JSON.parse((await runCavemem(['export', '--format', 'json'])).stdout).observations.length, 2);
  await runCavemem(['save', '--no-verify is banned']);
  assert.match((await runCavemem(['search', '--', '--no-verify'])).stdout, /^#3 /);
  const existingFile = writeFile(join(home, 'mine.md'), 'mine');
  assert.deepEqual(
    [(await runCavemem(['export', existingFile])).status, readFileSync(existingFile, 'utf8')],
    [1, 'mine'],
  );
  assert.match((await runCavemem(['forget', '1'])).stdout, /^Forgot #1/);
  const { status, stderr } = await runCavemem(['show', '1']);
  assert.ok(status === 1 && stderr.includes('no observation 1'));
});

test('config changes memory settings and preserves the rest of the file', async () => {
  const { runCavemem, home } = await createMemoryFixture();
  const path = writeFile(
    join(home, '.cave/settings.json'),
    '\ufeff{\r\n  // mine\r\n  "theme": "dark",\r\n  "Memory": { "Alpha": 0.2 },\r\n}\r\n',
  );
  await runCavemem(['config', 'set', 'maxinjecttokens', '500']);
  await runCavemem(['config', 'set', 'memory.alpha', '0.7']);
  const printedSettings = JSON.parse((await runCavemem(['config', '--json'])).stdout);
  assert.deepEqual([printedSettings['memory.maxInjectTokens'], printedSettings['memory.alpha']], [500, 0.7]);
  await runCavemem(['config', 'unset', 'alpha']);
  assert.equal((await runCavemem(['config', 'get', 'alpha'])).stdout, '0.5\n');
  assert.match((await runCavemem(['config', 'set', 'alpha', '2'])).stderr, /from 0 to 1/);
  assert.match((await runCavemem(['config', 'set', 'alfa', '1'])).stderr, /Did you mean "memory.alpha"/);
  assert.match(readFileSync(path, 'utf8'), /\/\/ mine\r\n {2}"theme": "dark"/);

  const latin1 = Buffer.from('{ "name": "José" }', 'latin1');
  writeFile(path, latin1);
  assert.match((await runCavemem(['config', 'set', 'alpha', '1'])).stderr, /Save it as UTF-8/);
  assert.deepEqual(readFileSync(path), latin1);
});

test('init is idempotent, status and doctor report the actual state, and uninstall removes every change', async () => {
  const { runCavemem, env, home, settings } = await createMemoryFixture();
  const path = writeFile(join(home, '.claude/settings.json'), '{ "model": "opus" }\n');
  const agents = ['claude', 'codex', 'gemini', 'opencode'];
  assert.match(
    (await runBin('caveman', ['init', ...agents], { env })).stdout,
    /lexical until you run: cavemem reindex/,
  );
  assert.deepEqual(JSON.parse((await runCavemem(['install', ...agents, '--json'])).stdout).changes, []);
  assert.match(
    JSON.parse(readFileSync(path, 'utf8')).hooks.PostToolUseFailure[0].hooks[0].args.join(' '),
    /hook run post-tool-use --agent claude$/,
  );
  assert.match(
    (await runCavemem(['status'])).stdout,
    /nothing yet\nSearch +lexical only.*\nAgents +claude, codex, gemini, opencode\n/,
  );
  assert.deepEqual([(await runCavemem(['doctor'])).status, readdirSync(settings.dataDir)], [0, []]);
  assert.equal((await runCavemem(['doctor'], { env: { ...env, CAVEMEM_HOME: path } })).status, 1);
  await runCavemem(['uninstall']);
  assert.deepEqual(JSON.parse(readFileSync(path, 'utf8')), { model: 'opus' });
  assert.doesNotMatch(readAllFiles(home), /cavemem/);
});

test('an unknown option is an error, not text', async () => {
  const { runCavemem, listObservations } = await createMemoryFixture();
  for (const args of [
    ['save', '--globl', 'Use pnpm'],
    ['save', 'Use pnpm', '-x'],
    ['search', 'pnpm', '--knd=lesson'],
  ]) {
    const { status, stderr } = await runCavemem(args);
    assert.equal(status, 1);
    assert.match(stderr, /unknown option '-.*put -- before the text/);
  }
  assert.deepEqual(await listObservations(), []);
});

test('save points out a similar fact, and --replaces supersedes it', async () => {
  const { runCavemem, runHook, saveFact, searchIds } = await createMemoryFixture();
  await saveFact('Staging listens on port 6543');
  const newFact = 'Staging listens on port 7000';
  assert.match((await runCavemem(['save', newFact, '--replaces', '9'])).stderr, /no fact 9 to replace/);
  assert.match((await runCavemem(['save', newFact])).stdout, /^Saved as #2\.\n#1 is similar.*--replaces 1\.\n$/);
  assert.equal((await runCavemem(['save', newFact, '--replaces', '1'])).stdout, 'Saved as #2. It replaces #1.\n');
  assert.doesNotMatch(await runHook('session-start'), /6543/);
  assert.deepEqual(await searchIds('staging port'), [2]);
});

test('a global fact is injected, found, shown and forgotten in every project', async () => {
  const { runCavemem, runHook, home } = await createMemoryFixture();
  const { id } = JSON.parse(
    (await runCavemem(['save', '--global', '--json', 'Sign commits with SSH'], { cwd: home })).stdout,
  );
  assert.equal(id, 1_000_000_001);
  assert.match((await runCavemem(['search', 'sign commits'])).stdout, /^#1000000001 /);
  assert.match((await runCavemem(['show', String(id)])).stdout, /Sign commits with SSH/);
  assert.match((await runCavemem(['export', '--global'])).stdout, /Sign commits with SSH/);
  assert.match(await runHook('session-start'), /Sign commits with SSH/);
  await runCavemem(['forget', String(id)]);
  assert.equal(await runHook('session-start', {}, 'later'), undefined);
});

test('redact applies the current rules to stored observations, their index and their files', async () => {
  const { runCavemem, addObservations, listObservations, searchIds, settings } = await createMemoryFixture();
  await addObservations(
    'Test the checkout as admin@example.com / marzipan',
    { kind: 'tool_use', content: 'Bash: login marzipan\nok', call: 'login marzipan' },
    { kind: 'tool_use', content: 'Bash: printenv DB_URL\nliquorice' },
    { kind: 'lesson', content: 'fix: Bash: connect liquorice', provenance: [3] },
    { kind: 'explicit', content: '**Password:** `nougat`', retired: 'forgotten' },
    '<task-notification>Done</task-notification>',
    { kind: 'tool_use', content: 'Bash: make\nwrote .env and the auth token' },
  );
  assert.match((await runCavemem(['redact', '--dry-run'])).stdout, /would redact 3 and erase 3 of 7 observations/);
  assert.match((await runCavemem(['redact'])).stdout, /redacted 3 and erased 3 of 7 observations/);
  assert.doesNotMatch(readAllFiles(settings.dataDir), /marzipan|liquoric|nougat/);
  assert.deepEqual(
    (await listObservations()).map(({ id, retired }) => retired ?? id),
    [1, 2, 'forgotten', 7],
  );
  assert.equal((await searchIds('checkout'))[0], 1);
  assert.match((await runCavemem(['redact'])).stdout, /redacted 0 and erased 0/);
});
