import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createAllProvidersEnv, startProxyWithEnv, startRecordingProvider } from './providers.fixture.ts';

const TOKEN = 'a-shared-token-of-some-length';
const provider = await startRecordingProvider();
const env = {
  ...createAllProvidersEnv(provider),
  ANTHROPIC_API_KEY: 'server-anthropic',
  OPENAI_API_KEY: 'server-openai',
  GEMINI_API_KEY: 'server-gemini',
  GOOGLE_API_KEY: 'server-google',
  AZURE_OPENAI_API_KEY: 'server-azure',
  AWS_BEARER_TOKEN_BEDROCK: 'server-bedrock',
  KEYED_KEY: 'server-keyed',
};
writeFileSync(
  join(env.CAVEMAN_HOME, 'caveman.yaml'),
  `providers:\n  compat:\n    keyed: { base_url: "${provider.url}", api_key_env: KEYED_KEY }\n    open: ${provider.url}\n`,
);
const sharedTokenProxy = await startProxyWithEnv({ ...env, CAVEMAN_AUTH_TOKEN: TOKEN });
after(() => Promise.all([sharedTokenProxy.close(), provider.close()]));

const ROUTES = {
  '/v1/messages': { 'x-api-key': 'server-anthropic' },
  '/v1/responses': { authorization: 'Bearer server-openai' },
  '/v1beta/models/m:generateContent': { 'x-goog-api-key': 'server-gemini' },
  '/vertex/v1/publishers/google/models/m:generateContent': { 'x-goog-api-key': 'server-google' },
  '/azure/openai/v1/responses': { 'api-key': 'server-azure' },
  '/model/m/converse': { authorization: 'Bearer server-bedrock' },
  '/compat/keyed/v1/chat/completions': { authorization: 'Bearer server-keyed' },
  '/compat/open/v1/chat/completions': {},
  '/chatgpt/responses': {},
  '/v1internal:generateContent': {},
};

async function getForwardedKeys(url, headers) {
  const response = await fetch(url, { method: 'POST', body: '{}', headers });
  assert.equal(response.status, 200, await response.text());
  const forwardedHeaders = Object.entries(provider.requests.at(-1).headers);
  return Object.fromEntries(forwardedHeaders.filter(([name]) => /authorization|key/.test(name)));
}

test("the shared token is replaced with the server's key for that provider and is not forwarded", async () => {
  for (const [path, expected] of Object.entries(ROUTES)) {
    for (const headers of [{ 'x-cave-api-key': TOKEN }, { authorization: `Bearer ${TOKEN}` }]) {
      assert.deepEqual(await getForwardedKeys(sharedTokenProxy.url + path, headers), expected, path);
    }
  }
});

test("a client's own API key or login token takes precedence", async () => {
  for (const path of Object.keys(ROUTES)) {
    for (const clientHeaders of [
      { authorization: 'Bearer own' },
      { 'x-api-key': 'own' },
      { 'x-goog-api-key': 'own' },
    ]) {
      assert.deepEqual(
        await getForwardedKeys(sharedTokenProxy.url + path, { 'x-cave-api-key': TOKEN, ...clientHeaders }),
        clientHeaders,
        path,
      );
    }
    assert.deepEqual(await getForwardedKeys(`${sharedTokenProxy.url}${path}?key=own`, { 'x-cave-api-key': TOKEN }), {});
  }
});

test("the server's keys are never sent to a run's custom upstream", async () => {
  const upstreams = Object.fromEntries(['anthropic', 'bedrock'].map((name) => [name, `${provider.url}/gateway`]));
  const base = sharedTokenProxy.runUrl({ id: 'r', agent: 'a', mode: 'compress', upstreams });
  for (const path of ['/v1/messages', '/model/m/converse']) {
    assert.deepEqual(await getForwardedKeys(base + path, { 'x-cave-api-key': TOKEN }), {});
    assert.equal(provider.requests.at(-1).url, `/gateway${path}`);
  }
});

test("without the shared token, the server's keys are not used", async () => {
  await using localProxy = await startProxyWithEnv(env);
  for (const path of Object.keys(ROUTES).filter((route) => !route.startsWith('/model/'))) {
    assert.deepEqual(await getForwardedKeys(localProxy.url + path), {});
  }
});

test('outside a run, the request record identifies the agent by User-Agent', async () => {
  const agents = {
    'claude-cli/2.1.358 (external, cli)': 'claude',
    'codex_exec/0.177.4 (Debian 12.0.0; x86_64)': 'codex',
    'GeminiCLI/0.72.0/gemini-2.5-pro (linux; x64)': 'gemini',
    'opencode/1.19.5 ai-sdk/provider-utils/4.0.0': 'opencode',
    'OpenAI/JS 7.83.0': '',
  };
  for (const [userAgent, agent] of Object.entries(agents)) {
    const headers = { 'x-cave-api-key': TOKEN, 'user-agent': userAgent };
    assert.equal((await sharedTokenProxy.send('/v1/responses', {}, { headers })).record.agent, agent);
  }
});
