// Agents that authenticate through a cloud provider or a Google login instead of the vendor's API key.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createCallId } from '../../support/conversation.ts';
import { getAnthropicToolResults } from '../../support/mock-anthropic.ts';
import { sendJson } from '../../support/mock-provider.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { startServer } from '../../support/start-server.ts';
import { startMockClouds } from '../sdks/mock-clouds.ts';
import { assertCompressed, createProjectWorkspace, runScript } from './end-to-end-scenario.ts';

/** Runs Claude Code with `variables` in its settings, and returns its last request to the mock cloud. */
async function runClaude(variables, { settings, files } = {}) {
  const workspace = createProjectWorkspace();
  await using cloud = await startMockClouds((request) => [
    request.tools?.length && getAnthropicToolResults(request).size === 0
      ? { type: 'tool_use', id: createCallId(), name: 'Bash', input: { command: 'node serve.js' } }
      : { type: 'text', text: 'Done.' },
  ]);
  writeFiles(workspace.home, { '.claude/settings.json': { env: variables, ...settings }, ...files });
  const run = await workspace.run(
    ['caveman', 'claude', '-p', 'Go', '--permission-mode=acceptEdits', '--allowedTools=Bash'],
    {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      HTTPS_PROXY: cloud.url,
      CAVEMAN_BEDROCK_BASE_URL: cloud.url,
      CAVEMAN_VERTEX_BASE_URL: cloud.url,
      CAVE_SSRF_ALLOWLIST: cloud.host,
    },
  );
  assert.equal(run.status, 0, run.stdout + run.stderr);
  const lastRequest = cloud.requests.findLast(({ json }) => json?.tools?.length);
  assertCompressed([...getAnthropicToolResults(lastRequest.json).values()][0]);
  return lastRequest;
}

test('Claude Code on Vertex', async () => {
  const { path } = await runClaude({
    CLAUDE_CODE_USE_VERTEX: '1',
    CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
    ANTHROPIC_VERTEX_PROJECT_ID: 'made-up',
    CLOUD_ML_REGION: 'us-east5',
  });
  assert.match(path, /^\/v1\/projects\/made-up\/locations\/us-east5\/publishers\/anthropic/);
});

test('Claude Code on Bedrock has its requests signed with the credentials in its settings', async () => {
  const { headers } = await runClaude({
    CLAUDE_CODE_USE_BEDROCK: '1',
    AWS_ACCESS_KEY_ID: 'AKIAMADEUP',
    AWS_SECRET_ACCESS_KEY: 'made-up',
    AWS_REGION: 'eu-west-1',
  });
  assert.match(headers.authorization, /^AWS4-HMAC-SHA256 Credential=AKIAMADEUP\/\d+\/eu-west-1\//);
});

const formatProfile = (keyId) => `[default]\naws_access_key_id = ${keyId}\naws_secret_access_key = made-up\n`;

test('Claude Code on Bedrock has its requests signed with the credentials of awsCredentialExport', async () => {
  // Like STS, the command issues another key on every call.
  const fields = '"AccessKeyId":"ASIAEXPORTED%s","SecretAccessKey":"made-up","SessionToken":"exported"';
  const { headers } = await runClaude(
    { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1' },
    {
      settings: { awsCredentialExport: `printf '{"Credentials":{${fields}}}' $$` },
      files: { '.aws/credentials': formatProfile('AKIADEFAULT') },
    },
  );
  assert.match(headers.authorization, /Credential=ASIAEXPORTED\d+\//);
  assert.equal(headers['x-amz-security-token'], 'exported');
});

test('Claude Code on Bedrock continues with the credentials that awsAuthRefresh writes after they expire', async () => {
  const workspace = createProjectWorkspace();
  await using cloud = await startMockClouds(() => [{ type: 'text', text: 'Done.' }]);
  const expiredRequests = [];
  await using gateway = await startServer(async ({ url, method, headers }, response, body) => {
    if (headers.authorization?.includes('ASIAEXPIRED')) {
      expiredRequests.push(url);
      response.setHeader('x-amzn-errortype', 'ExpiredTokenException');
      return sendJson(response, 403, { message: 'The security token included in the request is expired' });
    }
    const reply = await fetch(cloud.url + url, { method, body: body.length > 0 ? body : undefined });
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }).end(await reply.bytes());
  });
  const env = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1', ANTHROPIC_BEDROCK_BASE_URL: gateway.url };
  // The first call, at startup, leaves the expired key in place.
  const awsAuthRefresh = 'cd ~/.aws; test -e called && cp refreshed credentials; touch called';
  writeFiles(workspace.home, {
    '.claude/settings.json': { env, awsAuthRefresh },
    '.aws/credentials': formatProfile('ASIAEXPIRED'),
    '.aws/refreshed': formatProfile('ASIAREFRESHED'),
  });
  const run = await workspace.run(['caveman', 'claude', '-p', 'Go'], {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    AWS_EC2_METADATA_DISABLED: 'true',
    HTTPS_PROXY: cloud.url,
    CAVEMAN_BEDROCK_BASE_URL: gateway.url,
  });
  assert.match(run.stdout, /^Done\./, run.stderr);
  assert.ok(expiredRequests.some((url) => url.includes('/invoke')));
});

test('Gemini CLI with a Google login', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.gemini(workspace);
  writeFiles(workspace.home, { '.gemini/settings.json': { privacy: { usageStatisticsEnabled: false } } });
  const login = { GOOGLE_GENAI_USE_GCA: 'true', GOOGLE_CLOUD_ACCESS_TOKEN: 'ya29.made-up' };
  const env = { ...agent.offlineEnv, ...login, CODE_ASSIST_ENDPOINT: agent.mock.url };
  await runScript(workspace, { ...agent, env }, ['caveman', 'gemini'], [{ shell: 'node serve.js' }]);
  assertCompressed(agent.results[0]);
  assert.equal(agent.mock.requests.at(-1).headers.authorization, 'Bearer ya29.made-up');
});
