// The `protect` settings on every path. Each test also stores an unprotected text, which shows that the scan finds one.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { getHookArgs } from '../src/hooks/setup-integration.ts';
import { createMemoryFixture } from '../src/memory/memory.fixture.ts';
import { createChat, createFaultInjector } from '../src/middleware/client/conversation.fixture.ts';
import { createMiddlewareRuntime } from '../src/middleware/index.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from '../src/policy/compress-conversation.fixture.ts';
import { API_FORMAT_FIXTURES } from '../src/provider-api/api-formats.fixture.ts';
import { parseRequest } from '../src/provider-api/parse-request.ts';
import { createFileReads, isStub, TWO_HOURS_MS } from '../src/server/providers/checkpoints.fixture.ts';
import {
  createAllProvidersEnv,
  createCall,
  createTurn,
  startProxyWithEnv,
  startRecordingProvider,
} from '../src/server/providers/providers.fixture.ts';
import {
  createAnthropicRequest,
  createNoisyLog,
  createSourceFile,
  createToolExchange,
  RETRIEVE_TOOL,
} from './support/conversation.ts';
import { startRuntime } from './support/middleware-protocol.ts';
import { startMockAnthropic } from './support/mock-anthropic.ts';
import { createCleanEnv, runBin } from './support/run-bin.ts';
import { readStoredText } from './support/stored-text.ts';
import { SHARED_TOKEN } from './support/team.ts';
import { createTempDirectory } from './support/temp-directory.ts';
import { createProxyEnv, startTestProxy } from './support/test-proxy.ts';

const RULES = { CAVEMAN_PROTECT_TOOLS: 'vault_*', CAVEMAN_PROTECT_COMMANDS: 'op read', CAVEMAN_PROTECT_PATHS: 'hr/**' };
const RULES_YAML = 'protect:\n  commands: [op read]\n  paths: [hr/**]\n';
const createSecretLog = (seed) => createNoisyLog(seed).replaceAll('served', 'plantedsecret');
const SECRET_LOG = createSecretLog(1);
const PUBLIC_LOG = createNoisyLog(2).replaceAll('served', 'plantedpublic');

function assertOnlyPublicText(text) {
  assert.deepEqual([text.includes('plantedpublic'), text.includes('plantedsecret')], [true, false]);
}

const provider = await startRecordingProvider();
after(() => provider.close());

for (const [name, { apiFormat, path, request }] of Object.entries(API_FORMAT_FIXTURES)) {
  test(`${name}: the proxy neither changes, evicts nor stores a protected result`, async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
    const home = createTempDirectory();
    await using proxy = await startProxyWithEnv({ ...createAllProvidersEnv(provider), ...RULES, CAVEMAN_HOME: home });
    const protectedCalls = [
      createCall(SECRET_LOG, { name: 'mcp__vault__list', input: {} }),
      createCall(createSecretLog(3), { name: 'Bash', input: { command: 'cd a && op read plantedsecret' } }),
      createCall(createSourceFile('plantedsecret'), {
        name: 'Read',
        input: { file_path: '/.app/HR/plantedsecret.ts' },
      }),
    ];
    const transcript = [{ user: 'Fix it.' }];
    for (const turns of [
      [createTurn(...protectedCalls, createCall(PUBLIC_LOG))],
      createFileReads(20).map(({ output, ...call }) => createTurn(createCall(output, call))),
      [{ say: 'Done.' }, { user: 'Go on.' }],
    ]) {
      transcript.push(...turns);
      await proxy.send(path, request(transcript, ['Read', RETRIEVE_TOOL]));
      t.mock.timers.tick(turns.length > 1 ? TWO_HOURS_MS : 0);
    }
    const listTexts = (body) =>
      parseRequest(body, apiFormat).conversation.entries.flatMap(({ kind, text }) => (kind === 'result' ? text : []));
    const sentTexts = listTexts(provider.requests.at(-1).body);
    assert.deepEqual(
      sentTexts.slice(0, 3),
      listTexts(Buffer.from(JSON.stringify(request(transcript, [])))).slice(0, 3),
    );
    assert.ok(sentTexts.some(isStub));
    await proxy.services.store.writeQueue.flush();
    assertOnlyPublicText(readStoredText(home));
  });
}

test('a protected result is not the source of a back-reference, even after its rule is removed', async () => {
  const source = createSourceFile();
  const history = createReadTurn(source, '/app/hr/a.ts');
  await using harness = await openPolicyHarness(RULES);
  assert.equal((await harness.compressHistory(history)).decision.reason, 'protect_rule');
  assert.equal((await harness.compressHistory([...history, ...createReadTurn(source)])).lastText, source);
  await harness.store.writeQueue.flush();
  await using restarted = await openPolicyHarness({}, harness.home);
  assert.equal((await restarted.compressHistory([...history, ...createReadTurn(source)])).lastText, source);
});

test('Stable history: a rule that is added mid-conversation applies only to new results', async () => {
  const source = createSourceFile();
  const createSecretTurn = () => createToolTurn(SECRET_LOG, { input: { command: 'op read a' } });
  const history = [];
  await using harness = await openPolicyHarness();
  let texts;
  for (const turn of [createSecretTurn(), createReadTurn(source, '/hr/a.ts'), createReadTurn(source)]) {
    history.push(...turn);
    ({ texts } = await harness.compressHistory(history));
  }
  assert.ok(texts[0].length < SECRET_LOG.length && texts[2].length < source.length);
  await harness.store.writeQueue.flush();
  await using restarted = await openPolicyHarness(RULES, harness.home);
  assert.deepEqual((await restarted.compressHistory([...history, ...createSecretTurn()])).texts, [
    ...texts,
    SECRET_LOG,
  ]);
});

test("a middleware client does not send a result that the runtime's rules or its own variables protect", async (t) => {
  const home = createTempDirectory();
  await using server = await startRuntime({ CAVEMAN_HOME: home, CAVEMAN_PROTECT_TOOLS: 'vault_*' });
  process.env.CAVEMAN_PROTECT_PATHS = 'hr/**';
  t.after(() => delete process.env.CAVEMAN_PROTECT_PATHS);
  const { fetch, bodies } = createFaultInjector();
  const runtime = createMiddlewareRuntime({ endpoint: server.url, fetch, strict: true });
  const chat = createChat(runtime);
  await chat.sendToolResult(SECRET_LOG, { toolName: 'vault_list' });
  assert.equal(runtime.lastReport.reason, 'protected');
  await chat.sendToolResult(SECRET_LOG, { input: { path: 'hr/a.log' } });
  const texts = await chat.sendToolResult(PUBLIC_LOG);
  assert.deepEqual(
    texts.map((text) => text === SECRET_LOG || text === PUBLIC_LOG),
    [true, true, false],
  );
  assertOnlyPublicText(bodies.join());
  assertOnlyPublicText(readStoredText(home));
});

test('the embedded runtime reads the rules from its home, and replays a replacement that predates them', async () => {
  const home = createTempDirectory();
  const call = { input: { command: 'op read a' } };
  const firstRuntime = createMiddlewareRuntime({ home, strict: true });
  const chat = createChat(firstRuntime);
  const [replacement] = await chat.sendToolResult(PUBLIC_LOG, call);
  await firstRuntime.close();
  writeFileSync(join(home, 'caveman.yaml'), RULES_YAML);
  const runtime = createMiddlewareRuntime({ home, strict: true });
  const { scope, history } = chat;
  assert.deepEqual(await createChat(runtime, { scope, history }).sendToolResult(SECRET_LOG, call), [
    replacement,
    SECRET_LOG,
  ]);
  await runtime.close();
  assertOnlyPublicText(readStoredText(home));
});

test('the hook, `shrink` and `compress` pass protected output through', async () => {
  const [home, cwd] = [createTempDirectory(), createTempDirectory()];
  writeFileSync(join(home, 'caveman.yaml'), RULES_YAML);
  mkdirSync(join(cwd, 'hr'));
  writeFileSync(join(cwd, 'hr', 'a.log'), SECRET_LOG);
  const runHook = (command, stdout, directory = cwd) =>
    spawnSync(process.execPath, getHookArgs(home), {
      input: JSON.stringify({ cwd: directory, tool_input: { command }, tool_response: { stdout } }),
      env: {},
      encoding: 'utf8',
    }).stdout;
  assert.deepEqual([runHook('op read a', SECRET_LOG), runHook('./report', SECRET_LOG, '/app/hr')], ['', '']);
  assert.match(runHook('./report', PUBLIC_LOG), /ccr_/);
  for (const args of [
    ['shrink', '--', 'cat', 'hr/a.log'],
    ['compress', 'hr/a.log'],
  ]) {
    const { stdout } = await runBin('caveman', args, { cwd, env: createCleanEnv(home, { CAVEMAN_HOME: home }) });
    assert.equal(stdout, SECRET_LOG);
  }
  assertOnlyPublicText(readStoredText(home));
});

test("cavemem's hook does not record a protected call", async () => {
  const cavemanHome = createTempDirectory();
  writeFileSync(join(cavemanHome, 'caveman.yaml'), RULES_YAML);
  const { home, project, runCavemem } = await createMemoryFixture(undefined, { CAVEMAN_HOME: cavemanHome });
  for (const [command, stdout] of [
    ['op read plantedsecret', 'plantedsecret'],
    ['make', 'plantedpublic'],
  ]) {
    const payload = {
      session_id: 's',
      cwd: project,
      tool_name: 'Bash',
      tool_input: { command },
      tool_response: { stdout },
    };
    await runCavemem(['hook', 'run', 'post-tool-use'], { input: JSON.stringify(payload) });
  }
  assertOnlyPublicText(readStoredText(home));
});

function runWrappedClient(command, env) {
  const script = `fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', headers: { 'x-api-key': 'made-up' }, body: fs.readFileSync(0) }).then((response) => response.text())`;
  const [[secretCall, secretResult], [publicCall, publicResult]] = [
    createToolExchange(SECRET_LOG, { input: { command: 'op read plantedsecret' } }),
    createToolExchange(PUBLIC_LOG),
  ];
  secretCall.content.push(...publicCall.content);
  secretResult.content.push(...publicResult.content);
  return runBin('caveman', [command, '--', process.execPath, '-e', script], {
    env: createCleanEnv(createTempDirectory(), { ...RULES, ...env }),
    input: JSON.stringify(createAnthropicRequest([secretCall, secretResult])),
  });
}

test('a trial file has neither the arguments nor the result of a protected call', async () => {
  await using anthropic = await startMockAnthropic();
  const env = createProxyEnv(anthropic);
  await runWrappedClient('trial', env);
  assertOnlyPublicText(readStoredText(env.CAVEMAN_HOME));
});

test('a wrap reuses a listener only if that has the same rules', async () => {
  await using anthropic = await startMockAnthropic();
  for (const [listenerRules, expectedRequestCount] of [
    [{}, 0],
    [RULES, 1],
  ]) {
    await using proxy = await startTestProxy(anthropic, listenerRules);
    let requestCount = 0;
    proxy.services.events.on('request', () => requestCount++);
    await runWrappedClient(
      'run',
      createProxyEnv(anthropic, { CAVEMAN_HOME: proxy.home, CAVEMAN_LISTEN: new URL(proxy.url).host }),
    );
    assert.equal(requestCount, expectedRequestCount);
    assertOnlyPublicText(readStoredText(proxy.home));
  }
});

test("a wrap does not start with a team proxy that lacks one of the user's rules", async () => {
  await using anthropic = await startMockAnthropic();
  await using proxy = await startTestProxy(anthropic, { ...RULES, CAVEMAN_AUTH_TOKEN: SHARED_TOKEN });
  const env = { CAVE_GATEWAY_URL: proxy.url, CAVE_TOKEN: SHARED_TOKEN };
  assert.doesNotMatch((await runWrappedClient('run', env)).stderr, /would store/);
  const { stderr } = await runWrappedClient('run', { ...env, CAVEMAN_PROTECT_PATHS: '*.pem' });
  assert.match(stderr, /would store results that your settings protect \(protect\.paths: \*\.pem\)/);
});
