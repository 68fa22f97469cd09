import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTeamEnv, fetchOriginal } from '../../../src/server/providers/principals.fixture.ts';
import { drivers } from '../../support/agent-drivers.ts';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { findHandle } from '../../support/conversation.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { runBin } from '../../support/run-bin.ts';
import { startTestProxy } from '../../support/test-proxy.ts';
import { assertCompressed, createProjectWorkspace, LOG, runScript } from './end-to-end-scenario.ts';

const TOKEN = 'made-up-token-'.repeat(3);
const TEAM_API_KEY = 'the-teams-key';

for (const name of Object.keys(drivers)) {
  test(`${name} works through a team proxy with a private CA, from the saved login alone`, async () => {
    const workspace = createProjectWorkspace();
    await using agent = await drivers[name](workspace);
    const authority = createCertificate('team');
    const { certFile, keyFile } = createServerCertificate(authority);
    await using teamProxy = await startTestProxy(agent.mock, {
      ...{ CAVEMAN_OPENAI_BASE_URL: agent.mock.url, CAVEMAN_GEMINI_BASE_URL: agent.mock.url },
      ...{
        CAVEMAN_TLS_CERT_FILE: certFile,
        CAVEMAN_TLS_KEY_FILE: keyFile,
        CAVEMAN_AUTH_TOKEN: TOKEN,
        ANTHROPIC_API_KEY: TEAM_API_KEY,
        OPENAI_API_KEY: TEAM_API_KEY,
        GEMINI_API_KEY: TEAM_API_KEY,
      },
    });
    const login = await runBin('caveman', ['login', teamProxy.url], {
      env: { ...workspace.env, CAVEMAN_CA_BUNDLE: authority.certFile },
      input: TOKEN,
    });
    assert.equal(login.status, 0, login.stderr);
    const settings = { privacy: { usageStatisticsEnabled: false } };
    writeFiles(workspace.home, { '.config/opencode/opencode.json': {}, '.gemini/settings.json': settings });
    const keyless = Object.entries(agent.env).filter(([variable]) => !/_(?:API_KEY|BASE_URL)$/.test(variable));
    const member = {
      ...agent,
      env: Object.fromEntries(keyless),
      buildArgs: (prompt) =>
        agent.buildArgs(prompt).map((arg) => arg.replace(agent.mock.url, `${teamProxy.url}/openai`)),
    };

    const steps = [{ shell: 'node serve.js' }, (results) => ({ retrieve: findHandle(results[0]) ?? 'none' })];
    await runScript(workspace, member, ['caveman', name], steps);
    assertCompressed(agent.results[0]);
    assert.ok(agent.results[1].includes(LOG), agent.results[1]);
    const sentHeaders = JSON.stringify(agent.mock.requests.map(({ headers }) => headers));
    assert.deepEqual([sentHeaders.includes(TEAM_API_KEY), sentHeaders.includes(TOKEN)], [true, false]);
  });
}

test("claude retrieves under a principal's token, and no other principal can read the original", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  await using teamProxy = await startTestProxy(agent.mock, createTeamEnv());
  const login = await runBin('caveman', ['login', teamProxy.url], { env: workspace.env, input: 'token-of-first' });
  assert.equal(login.status, 0, login.stderr);
  const keyless = Object.entries(agent.env).filter(([variable]) => !/_(?:API_KEY|BASE_URL)$/.test(variable));

  const steps = [{ shell: 'node serve.js' }, (results) => ({ retrieve: findHandle(results[0]) ?? 'none' })];
  await runScript(workspace, { ...agent, env: Object.fromEntries(keyless) }, ['caveman', 'claude'], steps);
  assertCompressed(agent.results[0]);
  assert.ok(agent.results[1].includes(LOG), agent.results[1]);
  assert.doesNotMatch(JSON.stringify(agent.mock.requests), /token-of-first/);
  const handle = findHandle(agent.results[0]);
  assert.ok((await fetchOriginal(teamProxy, 'first', handle)).includes(LOG));
  for (const name of ['second', 'single_operator']) assert.equal(await fetchOriginal(teamProxy, name, handle), 404);
});
