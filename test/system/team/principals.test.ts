import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { toWireScope } from '../../../src/middleware/client/scope.ts';
import { createLogCall, createTeamEnv, getTokenHeaders } from '../../../src/server/providers/principals.fixture.ts';
import { createAnthropicRequest } from '../../support/conversation.ts';
import { createProtocolClient, createTestSegment, findScopedHandle } from '../../support/middleware-protocol.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { createUserEnv, sendHttpRequest, startReplica, waitUntil } from '../../support/team.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const runCaveman = (env, args, input = '') =>
  new Promise((resolve) =>
    execFile(process.execPath, [getBinPath('caveman'), ...args], { env }, (error, stdout, stderr) =>
      resolve({ exitCode: error?.code ?? 0, stdout, stderr }),
    ).stdin.end(input),
  );

test('a person logs in and sees only their usage; the operator sees every principal, and erases one', async (context) => {
  const provider = await startMockAnthropic();
  context.after(provider.close);
  const serverEnv = createProxyEnv(provider, createTeamEnv());
  await using replica = await startReplica(serverEnv);
  for (const name of ['first', 'first', 'second', 'single_operator']) {
    const body = createAnthropicRequest([{ role: 'user', content: `A task of ${name}` }]);
    await sendHttpRequest(`${replica.url}/v1/messages`, {
      body,
      headers: { ...getTokenHeaders(name), 'x-session-id': name },
    });
  }
  const countRequests = ({ stdout }) =>
    Object.fromEntries(JSON.parse(stdout).by.principal.map(({ name, requests }) => [name, requests]));

  const operatorEnv = createUserEnv(serverEnv);
  await waitUntil(async () => countRequests(await runCaveman(operatorEnv, ['stats', '--json'])).single_operator);
  assert.match((await runCaveman(operatorEnv, ['stats', '--by', 'principal'])).stdout, /^first +2 /m);

  const userEnv = createUserEnv();
  assert.match((await runCaveman(userEnv, ['login', replica.url], 'token-of-search')).stderr, /providers: true/);
  assert.equal((await runCaveman(userEnv, ['login', replica.url], 'token-of-first')).exitCode, 0);
  const ownStats = await runCaveman(userEnv, ['stats', '--json']);
  assert.deepEqual(countRequests(ownStats), { first: 2 });
  assert.doesNotMatch(ownStats.stdout, /"second"|single_operator/);
  assert.match((await runCaveman(userEnv, ['stats', '--since', '7d'])).stdout, /Cache hits/);
  assert.deepEqual(countRequests(await runCaveman(userEnv, ['stats', '--json', '--local'])), {});

  for (const [args, exitCode, expected] of [
    [['--principal', '', '--yes'], 1, /non-empty value/],
    [['--session', 'single_operator'], 1, /Add --yes/],
    [['--session', 'single_operator', '--yes'], 0, /^Erased/],
    [['--session', 'single_operator', '--yes'], 1, /Nothing in .* matches/],
  ]) {
    const outcome = await runCaveman(operatorEnv, ['erase', ...args]);
    assert.match(outcome.stdout + outcome.stderr, expected);
    assert.equal(outcome.exitCode, exitCode);
  }
});

test('`caveman erase` finds a session and a namespace whose names the middleware client hashes', async (context) => {
  const provider = await startMockAnthropic();
  context.after(provider.close);
  const serverEnv = createProxyEnv(provider, { ...createTeamEnv(), CAVEMAN_MIDDLEWARE_DEADLINE_MS: '60000' });
  await using replica = await startReplica(serverEnv);
  const client = await createProtocolClient(replica.url, getTokenHeaders('search'));
  for (const [scopeFields, args] of [
    [{ namespace: 'shop', session_id: 'user@example.com' }, ['--session', 'user@example.com']],
    [{ namespace: 'Web shop', session_id: 'chat' }, ['--namespace', 'Web shop']],
  ]) {
    const scope = await toWireScope(scopeFields);
    const { body } = await client.optimize(scope, [createTestSegment('result', createLogCall().output)]);
    const retrieveOriginal = () => client.call('retrieve', { scope, handle: findScopedHandle(JSON.stringify(body)) });
    assert.equal((await retrieveOriginal()).status, 200);
    const { stdout, stderr } = await runCaveman(createUserEnv(serverEnv), ['erase', ...args, '--yes']);
    assert.match(stdout + stderr, /^Erased 1 original, 1 replacement and 1 middleware scope/);
    assert.equal((await retrieveOriginal()).status, 410);
  }
});
