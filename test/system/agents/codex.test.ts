import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { sendJson } from '../../support/mock-provider.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { serveOverTls, startServer } from '../../support/start-server.ts';
import {
  assertCompressed,
  createProjectWorkspace,
  LOG,
  runEndToEndScenario,
  runScript,
} from './end-to-end-scenario.ts';

const createUnsignedJwt = (claims) =>
  ['{"alg":"none"}', JSON.stringify(claims), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');

test('Codex compresses, retrieves, edits, and resumes after the proxy is killed', () =>
  runEndToEndScenario('codex', drivers.codex));

test('compresses a JSON-escaped, single-line log over a WebSocket', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.codex(workspace, { escaped: true, webSocket: true });
  await runScript(workspace, agent, ['caveman', 'codex'], [{ shell: 'node serve.js' }, { read: 'total.ts' }]);
  assert.equal(agent.mock.requests.at(-1).method, 'WS');
  assertCompressed(agent.results[0]);
  assert.match(agent.results[0], /"exit_code":0/);
  assert.equal(agent.results[1].match(/export function/g).length, 60);
});

test("a ChatGPT workspace's requests reach its regional origin with its routing header, as plain Codex's do", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.codex(workspace);
  const authority = createCertificate('company');
  await using region = await serveOverTls(agent.mock.server, createServerCertificate(authority));
  const account = { id: 'account', workspace_backend_origin: region.url, account_routing_override: 'us' };
  await using accountServer = await startServer(({ url }, response) =>
    url === '/backend-api/wham/accounts/check'
      ? sendJson(response, 200, { accounts: [account], account_ordering: ['account'] })
      : sendJson(response, 404, {}),
  );
  const claims = {
    iss: 'https://auth.openai.com',
    exp: 4e9,
    'https://api.openai.com/auth': { chatgpt_account_id: 'account', chatgpt_plan_type: 'pro' },
  };
  const tokens = {
    id_token: createUnsignedJwt(claims),
    access_token: createUnsignedJwt(claims),
    refresh_token: 'made-up',
    account_id: 'account',
  };
  writeFiles(workspace.home, { '.codex/auth.json': { auth_mode: 'chatgpt', tokens, last_refresh: new Date() } });
  const driver = {
    ...agent,
    env: { ...agent.offlineEnv, CODEX_CA_CERTIFICATE: authority.certFile },
    buildArgs: (prompt) => [
      'exec',
      '-c',
      `chatgpt_base_url=${accountServer.url}/backend-api/`,
      '-c',
      `openai_base_url=${accountServer.url}/backend-api/codex`,
      '-s',
      'danger-full-access',
      prompt,
    ],
  };
  for (const command of [['codex'], ['caveman', 'codex']]) {
    await runScript(workspace, driver, command, [{ shell: 'node serve.js' }]);
    const { path, headers } = agent.mock.requests.splice(0).findLast(({ method }) => method === 'POST');
    assert.deepEqual(
      [path, headers.host, headers['x-openai-account-routing-override'], headers.authorization],
      ['/backend-api/codex/responses', region.host, 'us', `Bearer ${tokens.access_token}`],
    );
  }
  assertCompressed(agent.results[0]);
});

test('a custom provider becomes the upstream, and its earlier threads resume', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.codex(workspace);
  const provider = `name = "Corp"\nbase_url = "${agent.mock.url}/corp"\nenv_key = "CORP_KEY"\n`;
  writeFiles(workspace.home, {
    '.codex/corp.config.toml': `model_provider = "corp"\n[model_providers.corp]\n${provider}`,
  });
  const createArgsBuilder =
    (...trailingArgs) =>
    () => ['exec', '-p', 'corp', '-s', 'danger-full-access', ...trailingArgs];
  const env = { ...agent.offlineEnv, CORP_KEY: 'made-up' };
  await runScript(
    workspace,
    { ...agent, env, buildArgs: createArgsBuilder('Go') },
    ['codex'],
    [{ shell: 'node serve.js' }],
  );
  await runScript(
    workspace,
    { ...agent, env, buildArgs: createArgsBuilder('resume', '--last', 'Again') },
    ['caveman', 'codex'],
    [{ shell: 'node serve.js again' }],
  );
  assert.ok(agent.results[0].includes(LOG));
  assertCompressed(agent.results[1]);
  assert.equal(agent.mock.requests.at(-1).path, '/corp/responses');
});
