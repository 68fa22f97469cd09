import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Database } from '../../util/sqlite-database.ts';
import {
  createFailurePayload,
  createMemoryFixture,
  createSuccessPayload,
  readAllFiles,
  writeFile,
} from '../memory.fixture.ts';
import { openMemory } from '../open-memory.ts';
import { setPaused } from '../pause.ts';
import { getStorePath } from '../store/open-store.ts';

const createHookRunner =
  ({ runCavemem }) =>
  (event, payload) =>
    runCavemem(['hook', 'run', event], {
      input: typeof payload === 'string' ? payload : JSON.stringify({ session_id: 's', ...payload }),
    });

test('records prompts, tool calls and replies verbatim, in an owner-only file outside the repository', async () => {
  const fixture = await createMemoryFixture();
  const spawnHook = createHookRunner(fixture);
  await fixture.saveFact('Use pnpm');
  const sessionStart = JSON.parse((await spawnHook('session-start', {})).stdout).hookSpecificOutput;
  assert.equal(sessionStart.hookEventName, 'SessionStart');
  await spawnHook('user-prompt-submit', {
    prompt: `<hook_context>old</hook_context>${sessionStart.additionalContext}Please run the tests`,
  });
  await spawnHook('post-tool-use', createSuccessPayload('pnpm test', '\x1b[32m12 passed\x1b[0m'));
  assert.equal((await spawnHook('stop', { prompt_response: 'All of the tests pass.' })).stdout, '');
  assert.deepEqual(
    (await fixture.listObservations()).slice(1).map(({ kind, content }) => [kind, content]),
    [
      ['user_prompt', 'Please run the tests'],
      ['tool_use', 'Bash: pnpm test\n12 passed'],
      ['assistant_reply', 'All of the tests pass.'],
    ],
  );
  assert.deepEqual(readdirSync(fixture.project), ['.git']);
  if (process.platform !== 'win32')
    assert.equal(statSync(getStorePath(fixture.project, fixture.settings)).mode & 0o077, 0);
});

test("does not record cavemem's own tools and commands, or the agents' to-do tools", async () => {
  const { runHook, listObservations } = await createMemoryFixture();
  for (const tool_name of ['mcp__cavemem__search', 'mcp_cavemem_timeline', 'TodoWrite'])
    await runHook('post-tool-use', { tool_name, tool_response: 'x' });
  for (const command of [
    'cavemem search port',
    'cd x && caveman memory show 3',
    "'/usr/bin/node' '/a b/dist/cavemem.js' export",
  ])
    await runHook('post-tool-use', createSuccessPayload(command, 'x'));
  await runHook('user-prompt-submit', { prompt: '/memory search port' });
  await runHook('user-prompt-submit', { prompt: '<private>all of it' });
  assert.deepEqual(await listObservations(), []);
});

test('secrets reach neither the database nor its WAL', async () => {
  const { runHook, saveFact, project, settings } = await createMemoryFixture({ excludePaths: ['hr/**'] });
  // An open connection prevents the WAL from being checkpointed and deleted.
  using reader = await openMemory(project, settings);
  const key = `sk-ant-api03-${'planted'.repeat(9)}`;
  await saveFact(`visible <private>planted1</private> ${key}`);
  await runHook('user-prompt-submit', { prompt: `use postgres://app:planted2@db/x and <PRIVATE>planted3` });
  await runHook(
    'post-tool-use',
    createFailurePayload('deploy --token planted4', 'error: bad API_SECRET=planted5 for this host'),
  );
  await runHook(
    'post-tool-use',
    createFailurePayload('deploy --token planted4', 'error: bad API_SECRET=planted5 for this host'),
  );
  await runHook(
    'post-tool-use',
    createSuccessPayload(`deploy --token ${key}`, `-----BEGIN PRIVATE KEY-----\n${'planted6\n'.repeat(9000)}`),
  );
  await runHook('post-tool-use', createSuccessPayload('cat .env.local', 'HOST=planted7'));
  await runHook('post-tool-use', createSuccessPayload('grep -r HOST .', './.env:HOST=planted8'));
  await runHook('post-tool-use', {
    tool_name: 'Read',
    tool_input: { file_path: join(project, 'hr/pay.csv') },
    tool_response: 'planted9',
  });
  await runHook('post-tool-use', {
    tool_name: 'apply_patch',
    tool_input: { command: '*** Begin Patch\n*** Add File: my dir/.env\n+A=planted10\n*** End Patch' },
  });
  await runHook('post-tool-use', {
    tool_name: 'mcp__db__connect',
    tool_input: { options: { password: 'planted11' } },
    tool_response: { access_token: 'planted12' },
  });
  await runHook('stop', { last_assistant_message: 'Sent Authorization: Basic planted13' });
  assert.ok(statSync(`${reader.path}-wal`).size > 0);
  assert.match(readAllFiles(settings.dataDir), /visible/);
  assert.equal(/planted\d*/i.exec(readAllFiles(settings.dataDir))?.[0], undefined);
});

test('eight agents writing concurrently to a new database lose no observations', async () => {
  const fixture = await createMemoryFixture();
  const spawnHook = createHookRunner(fixture);
  await Promise.all(
    Array.from({ length: 8 }, async (_, agent) => {
      for (let step = 0; step < 3; step++)
        assert.equal(
          (
            await spawnHook('post-tool-use', {
              ...createSuccessPayload(`job ${agent} ${step}`),
              session_id: `s${agent}`,
            })
          ).stderr,
          '',
        );
    }),
  );
  const contents = (await fixture.listObservations()).map(({ content }) => content);
  assert.equal(contents.length, 24);
  assert.equal(new Set(contents).size, 24);
});

test('a hook spools its observation instead of blocking on a locked database', async () => {
  const fixture = await createMemoryFixture();
  await fixture.saveFact('first');
  {
    using lockHolder = new Database(getStorePath(fixture.project, fixture.settings));
    lockHolder.exec('BEGIN EXCLUSIVE');
    const { status, stdout, stderr } = await createHookRunner(fixture)('user-prompt-submit', {
      prompt: 'said while locked, password: hunter2',
    });
    assert.deepEqual([status, stdout, stderr], [0, '', '']);
    assert.doesNotMatch(readAllFiles(`${getStorePath(fixture.project, fixture.settings)}-waiting`), /hunter2/);
  }
  assert.deepEqual(await fixture.searchIds('locked'), [2]);
  assert.equal((await fixture.listObservations()).length, 2);
});

test('the hook exits with status 0 on a corrupt store, invalid settings, invalid input or an unknown event', async () => {
  const fixture = await createMemoryFixture();
  const spawnHook = createHookRunner(fixture);
  async function assertHookFailsOpen(event, payload, expectedError) {
    const { status, stdout, stderr } = await spawnHook(event, payload);
    assert.deepEqual([status, stdout], [0, '']);
    assert.match(stderr, expectedError);
  }
  await assertHookFailsOpen('stop', '{"password": hunter2', /stdin is not a JSON object\n$/);
  await assertHookFailsOpen('session-end', {}, /unknown event; expected one of/);
  const path = writeFile(getStorePath(fixture.project, fixture.settings), 'junk'.repeat(2000));
  await assertHookFailsOpen('user-prompt-submit', { prompt: 'hello' }, /not a database/);
  const { status, stderr } = await fixture.runCavemem(['search', 'x']);
  assert.ok(status === 1 && stderr.includes(path) && stderr.includes('move it elsewhere'), stderr);
  assert.ok((await fixture.runCavemem(['doctor'])).stdout.includes(path));
  writeFile(join(fixture.home, '.cave/settings.json'), '{\n"memory": ');
  await assertHookFailsOpen('stop', {}, /settings.json .* line 2/);
  const sessionStart = await spawnHook('session-start', {});
  assert.deepEqual([sessionStart.status, Object.keys(JSON.parse(sessionStart.stdout))], [0, ['systemMessage']]);
});

test('memory.enabled=false disables the hooks', async () => {
  const { runHook, settings } = await createMemoryFixture({ enabled: false });
  await runHook('user-prompt-submit', { prompt: 'hello' });
  assert.ok(!existsSync(settings.dataDir));
});

test('a command that prints or sets a secret is not recorded, and its secret is redacted when the agent repeats it', async () => {
  const { runHook, listObservations } = await createMemoryFixture();
  for (const command of [
    'printenv DB_PASSWORD',
    'env | sort',
    'echo "$STRIPE_KEY"',
    'docker exec db printenv',
    `python -c "import os; print(os.environ['API_TOKEN'])"`,
    "kubectl -n prod get secret db -o jsonpath='{.data.url}' | base64 -d",
    'vault kv get -field=url app/db',
    'psql "$(op read op://prod/db/url)"',
    'aws --profile prod ssm put-parameter --name /db --value marzipan',
    'gh secret set DB --body marzipan',
    'echo marzipan | docker login -u bob --password-stdin',
    'git config github.token marzipan',
    'cat /run/secrets/db',
    'gcloud auth print-access-token',
    'ssh prod <<EOF\nheroku config:set DB=marzipan\nEOF',
  ])
    await runHook('post-tool-use', createSuccessPayload(command, 'marzipan\n'));
  const ordinaryCommands = [
    'git commit -m "Rotate the token\n\nSee vault kv get"',
    'grep -r secret src',
    'go test ./token',
    'env CI=1 make',
  ];
  for (const command of ordinaryCommands) await runHook('post-tool-use', createSuccessPayload(command));
  await runHook('stop', { last_assistant_message: 'It printed marzipan.' });
  assert.deepEqual(
    (await listObservations()).map(({ content }) => content),
    [...ordinaryCommands.map((command) => `Bash: ${command}`), 'It printed [redacted].'],
  );
});

test('private text and pasted passwords are redacted when the agent repeats them', async () => {
  const fixture = await createMemoryFixture();
  const spawnHook = createHookRunner(fixture);
  await spawnHook('user-prompt-submit', {
    prompt: 'Deploy for <private>Acme Rockets, q7!x, 机密客户</private> as admin@example.com / marzipan',
  });
  await spawnHook(
    'post-tool-use',
    createFailurePayload('deploy acme-rockets q7!x marzipan', 'error: ACME rejected the deploy request'),
  );
  await spawnHook('stop', { last_assistant_message: 'The deploy for Acme Rockets (机密客户) failed.' });
  assert.deepEqual(
    (await fixture.listObservations()).map(({ content }) => content),
    [
      'Deploy for  as admin@example.com / [redacted]',
      'Bash failed: deploy [redacted]\nExit code 1\nerror: [redacted] rejected the deploy request',
      'The deploy for [redacted] ([redacted]) failed.',
    ],
  );
  assert.doesNotMatch(readAllFiles(fixture.settings.dataDir), /acme|rocket|marzipan|q7!x/i);
});

test("text that the agent sends in the user's role is not stored as a prompt", async () => {
  const { runHook, listObservations } = await createMemoryFixture();
  for (const prompt of [
    '<task-notification>\n<task-id>a1</task-id>\n<result>Done</result>\n</task-notification>',
    '<system_instruction>\nYou work inside an app.\n</system_instruction>\n\nFix the cart',
    '[Request interrupted by user]',
    '<command-name>/exit</command-name>\n  <command-message>exit</command-message>\n  <command-args></command-args>',
    '<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>the cart</command-args>',
    'Why is <task-notification> stored?',
  ])
    await runHook('user-prompt-submit', { prompt });
  assert.deepEqual(
    (await listObservations()).map(({ content }) => content),
    ['Fix the cart', '/review the cart', 'Why is <task-notification> stored?'],
  );
});

test('explanations are read from the transcript once, except those written while the session was paused', async () => {
  const { runHook, withMemory, listObservations, home } = await createMemoryFixture();
  const transcript_path = writeFile(join(home, 'transcript.jsonl'), '');
  const appendText = (text) =>
    appendFileSync(
      transcript_path,
      `${JSON.stringify({ type: 'assistant', message: { role: 'assistant', content: [{ type: 'text', text }] } })}\n`,
    );
  const reply = 'Fixed, because the clock is now in UTC.';
  await runHook('user-prompt-submit', { transcript_path, prompt: 'Fix the test' });
  appendText('Now let me run the tests and look at what they print for the importer.');
  appendText('It fails because the clock is local; password: hunter2');
  await runHook('stop', { transcript_path, last_assistant_message: reply });
  appendText(reply);
  await runHook('user-prompt-submit', { transcript_path, prompt: '/memory off' });
  await withMemory((memory) => setPaused(memory, true, 's'));
  appendText('This is unrecorded because memory is off.');
  await runHook('user-prompt-submit', { transcript_path, prompt: '/memory on' });
  await withMemory((memory) => setPaused(memory, false, 's'));
  await runHook('stop', { transcript_path });
  assert.deepEqual(
    (await listObservations()).map(({ kind, content }) => [kind, content]),
    [
      ['user_prompt', 'Fix the test'],
      ['explanation', 'It fails because the clock is local; password: [redacted]'],
      ['assistant_reply', reply],
    ],
  );
});

test('a read stores no output, and a successful command only a short excerpt', async () => {
  const { runHook, listObservations } = await createMemoryFixture();
  for (const command of ['cat notes.txt', 'make'])
    await runHook('post-tool-use', createSuccessPayload(command, 'line\n'.repeat(500)));
  const [read, build] = await listObservations();
  assert.equal(read.content, 'Bash: cat notes.txt');
  assert.ok(build.content.startsWith('Bash: make\nline') && build.content.length < 400);
});
