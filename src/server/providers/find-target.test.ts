// These tests send no request: they only resolve the upstream target.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { resolveSettings } from '../../config/resolve-settings.ts';
import { settingsSchema } from '../../config/settings.ts';
import { findTarget } from './find-target.ts';

const createBearerHeader = (key) => ({ authorization: `Bearer ${key}` });
const createJwt = (iss) => ['{"alg":"none"}', JSON.stringify({ iss }), ''].map((part) => btoa(part)).join('.');
const CHATGPT_LOGIN_HEADERS = {
  ...createBearerHeader(createJwt('https://auth.openai.com')),
  'chatgpt-account-id': 'account',
};
const createSigV4Header = (region) => ({
  authorization: `AWS4-HMAC-SHA256 Credential=ASIAMADEUP/20270105/${region}/bedrock/aws4_request, Signature=0`,
});
const AZURE_URL = 'https://mine.openai.azure.com';

function findTestTarget(url, headers = {}, { env = {}, content, upstreams } = {}) {
  const settings = { ...resolveSettings(settingsSchema, { path: 'caveman.yaml', content }, env), env };
  const [, path, query] = /^([^?]*)(.*)$/.exec(url);
  return findTarget({ request: { headers }, path, query, run: upstreams && { upstreams } }, settings);
}

const withBaseUrl = (name, url) => ({ env: { [`CAVEMAN_${name.toUpperCase()}_BASE_URL`]: url } });

test('each route resolves to its provider and API format, with and without its prefix', () => {
  const googleOrigin = 'https://generativelanguage.googleapis.com';
  const bedrockOrigin = 'https://bedrock-runtime.us-east-1.amazonaws.com';
  const createVertexPath = (location, rest) => `/v1/projects/p/locations/${location}/publishers/${rest}`;
  const routes = [
    ['anthropic', 'https://api.anthropic.com', '/v1/messages?beta=true', 'anthropic'],
    ['anthropic', 'https://api.anthropic.com', '/v1/messages/count_tokens', 'anthropic', 'dry'],
    ['anthropic', 'https://api.anthropic.com', '/v1/messages/batches'],
    ['openai', 'https://api.openai.com', '/v1/chat/completions', 'openai-chat'],
    ['openai', 'https://api.openai.com', '/v1/responses', 'openai-responses'],
    ['openai', 'https://api.openai.com', '/v1/responses/compact', 'openai-responses'],
    ['openai', 'https://api.openai.com', '/v1/responses/input_tokens', 'openai-responses', 'dry'],
    ['openai', 'https://api.openai.com', '/v1/responses/resp_1/cancel'],
    ['gemini', googleOrigin, '/v1beta/models/m:streamGenerateContent?alt=sse&key=k', 'gemini'],
    ['gemini', googleOrigin, '/v1/models/m:generateContent', 'gemini'],
    ['gemini', googleOrigin, '/v1beta/models/m:countTokens', 'gemini', 'dry'],
    ['gemini', googleOrigin, '/v1beta/openai/chat/completions', 'openai-chat'],
    ['gemini', googleOrigin, '/upload/v1beta/files'],
    ['gemini', 'https://cloudcode-pa.googleapis.com', '/v1internal:generateContent', 'gemini'],
    ['gemini', 'https://cloudcode-pa.googleapis.com', '/v1internal:loadCodeAssist'],
    ['bedrock', bedrockOrigin, '/model/anthropic.claude-v1%3A0/invoke-with-response-stream', 'anthropic'],
    ['bedrock', bedrockOrigin, '/model/us.amazon.nova-pro-v1%3A0/invoke', 'bedrock-converse'],
    ['bedrock', bedrockOrigin, '/model/openai.gpt-oss-20b-1%3A0/invoke', 'openai-chat'],
    ['bedrock', bedrockOrigin, '/model/arn%3Aaws%3Abedrock%3A%3Aprofile%2Fx/converse-stream', 'bedrock-converse'],
    ['bedrock', bedrockOrigin, '/model/m/count-tokens', 'bedrock-converse', 'dry'],
    [
      'vertex',
      'https://us-east5-aiplatform.googleapis.com',
      createVertexPath('us-east5', 'anthropic/models/m:rawPredict'),
      'anthropic',
    ],
    [
      'vertex',
      'https://aiplatform.eu.rep.googleapis.com',
      createVertexPath('eu', 'anthropic/models/count-tokens:rawPredict'),
      'anthropic',
      'dry',
    ],
    [
      'vertex',
      'https://aiplatform.googleapis.com',
      createVertexPath('global', 'google/models/m:generateContent'),
      'gemini',
    ],
    ['vertex', 'https://aiplatform.googleapis.com', '/v1beta1/publishers/google/models/m:generateContent', 'gemini'],
    ['azure', AZURE_URL, '/openai/deployments/d/chat/completions?api-version=2024-10-21', 'openai-chat'],
    ['azure', AZURE_URL, '/openai/responses?api-version=2025-04-01-preview', 'openai-responses'],
  ];
  for (const [prefix, origin, path, dialect, dry] of routes) {
    for (const url of [path, `/${prefix}${path}`]) {
      const resolvedTarget = findTestTarget(url, {}, withBaseUrl('azure', AZURE_URL));
      const { apiFormat: { name } = {}, dryRun: isDryRun = false } = resolvedTarget.endpoint ?? {};
      assert.deepEqual([resolvedTarget.url.href, name, isDryRun], [origin + path, dialect, Boolean(dry)], url);
    }
  }
});

test('a base URL works with or without its version', () => {
  const cases = [
    ['anthropic', '/v1/messages', ['/x', '/x/v1', '/x/v1/'], '/x/v1/messages'],
    ['anthropic', '/v1/messages', ['/v1/account/anthropic'], '/v1/account/anthropic/v1/messages'],
    ['openai', '/v1/responses', ['', '/v1', '/v1/'], '/v1/responses'],
    ['openai', '/v1/chat/completions', ['/api/paas/v4'], '/api/paas/v4/chat/completions'],
    ['openai', '/v1/chat/completions', ['/v1beta/openai'], '/v1beta/openai/chat/completions'],
    ['openai', '/responses', ['/unversioned'], '/unversioned/responses'],
    ['openai', '/v1/responses?b=2', ['/v1?a=1'], '/v1/responses?a=1&b=2'],
    ['gemini', '/v1beta/models', ['', '/v1', '/v1beta'], '/v1beta/models'],
    ['vertex', '/projects/p/locations/l/x', ['', '/v1'], '/v1/projects/p/locations/l/x'],
    ['azure', '/v1/responses', ['', '/openai', '/openai/v1'], '/openai/v1/responses'],
    ['azure', '/responses', ['', '/openai/v1'], '/openai/v1/responses'],
    ['azure', '/deployments/d/embeddings', ['', '/openai/v1'], '/openai/deployments/d/embeddings'],
  ];
  for (const [name, path, bases, expected] of cases) {
    for (const base of bases) {
      const { url } = findTestTarget(`/${name}${path}`, {}, withBaseUrl(name, `https://gateway.example${base}`));
      assert.equal(url.href, `https://gateway.example${expected}`);
    }
  }
});

test('a route shared by several providers is resolved by key, headers or run', () => {
  const cases = [
    ['anthropic', { 'x-api-key': 'made-up', 'anthropic-version': '2023-06-01' }],
    ['anthropic', createBearerHeader('sk-ant-oat01-made-up')],
    ['openai', createBearerHeader('sk-proj-made-up')],
    ['openai', { ...createBearerHeader('made-up'), 'user-agent': 'OpenAI/JS 7.83.0' }],
    ['chatgpt', CHATGPT_LOGIN_HEADERS],
    ['gemini', { 'x-goog-api-key': 'made-up' }],
    ['azure', createBearerHeader(createJwt('https://sts.windows.net/tenant/'))],
    ['azure', { 'api-key': 'made-up', 'user-agent': 'OpenAI/JS 7.83.0' }],
    ['azure', createBearerHeader(`${'a'.repeat(52)}JQQJ99${'b'.repeat(26)}`)],
    ['gemini', createBearerHeader('made-up'), { gemini: 'https://gateway.example' }],
  ];
  for (const [name, headers, upstreams] of cases) {
    assert.equal(findTestTarget('/v1/models', headers, { ...withBaseUrl('azure', AZURE_URL), upstreams }).name, name);
  }
  assert.throws(() => findTestTarget('/v1/models', createBearerHeader('sk-made-up')), {
    status: 404,
    message: /\/openai\/v1/,
  });
});

test("a key is never sent to another vendor's host, but may be sent to a gateway", () => {
  const cases = [
    ['/v1/chat/completions', createBearerHeader('sk-ant-api03-made-up')],
    ['/openai/v1/responses', createBearerHeader('sk-or-v1-made-up')],
    ['/openai/v1/responses?key=AIzaMadeUp', {}],
    ['/v1/messages', { 'x-api-key': 'sk-proj-made-up' }],
    ['/v1/messages', createSigV4Header('us-east-1')],
    ['/v1beta/models', CHATGPT_LOGIN_HEADERS],
    ['/model/m/converse', createBearerHeader('ya29.made-up')],
  ];
  for (const [url, headers] of cases) assert.throws(() => findTestTarget(url, headers), { code: 'foreign_key' }, url);
  assert.equal(
    findTestTarget(...cases[0], withBaseUrl('openai', 'https://gateway.example')).url.host,
    'gateway.example',
  );
  assert.throws(() => findTestTarget('/openai/v1/responses', { 'api-key': 'made-up' }), /providers\.azure\.base_url/);
});

test('a ChatGPT login resolves to the ChatGPT backend, unless the run has a custom upstream', () => {
  const getUpstreamUrl = (openai) =>
    findTestTarget('/openai/v1/responses', CHATGPT_LOGIN_HEADERS, { upstreams: openai && { openai } }).url.href;
  for (const runUpstream of [undefined, 'https://api.openai.com/v1']) {
    assert.equal(getUpstreamUrl(runUpstream), 'https://chatgpt.com/backend-api/codex/responses');
  }
  assert.equal(getUpstreamUrl('https://gateway.example/v1'), 'https://gateway.example/v1/responses');
});

test('a region or location can only select a host of its own cloud', () => {
  const getTargetRegion = (headers, env) =>
    findTestTarget('/model/m/converse', headers, { env }).url.host.split('.')[1];
  assert.equal(getTargetRegion(createSigV4Header('us-gov-west-1'), { AWS_REGION: 'eu-west-1' }), 'us-gov-west-1');
  assert.equal(getTargetRegion(createSigV4Header('x.example#'), { AWS_REGION: 'eu-west-1' }), 'eu-west-1');
  assert.equal(getTargetRegion({}, { AWS_REGION: 'eu-west-1', CAVEMAN_BEDROCK_REGION: 'AP-South-1' }), 'ap-south-1');
  assert.equal(
    findTestTarget('/v1/projects/p/locations/x.example%2F/publishers/g').url.host,
    'aiplatform.googleapis.com',
  );
  assert.equal(findTestTarget('/openai//x.example/y').url.host, 'api.openai.com');
  assert.throws(() => findTestTarget('/openai/%2e./other/v1/responses'), { code: 'bad_path' });
});

test('mounts come from the file, the environment or a run', () => {
  const sources = [
    { content: { providers: { compat: { Local: { Base_URL: 'http://127.0.0.1:11434/v1/' } } } } },
    { content: { providers: { compat: { local: 'http://127.0.0.1:11434' } } } },
    { env: { CAVEMAN_COMPAT: 'other=https://gateway.example, local = http://127.0.0.1:11434/v1' } },
    { upstreams: { 'compat/local': 'http://127.0.0.1:11434/v1' } },
  ];
  for (const source of sources) {
    const { url, trustedOrigin } = findTestTarget('/compat/local/v1/chat/completions', {}, source);
    assert.equal(url.href, 'http://127.0.0.1:11434/v1/chat/completions');
    assert.equal(Boolean(trustedOrigin), Boolean(source.upstreams));
  }
  assert.throws(() => findTestTarget('/compat/constructor/v1/models'), /Set providers\.compat\.constructor\.base_url/);
  const createInvalidMountCall = (local) => () =>
    findTestTarget('/v1/messages', {}, { content: { providers: { compat: { local } } } });
  assert.throws(
    createInvalidMountCall({ base_url: 'http://x.example', api_key: 'secret' }),
    /api_key_env, not api_key\.$/,
  );
  assert.throws(createInvalidMountCall(null), /needs a base_url/);
});

test("another vendor's key is removed if the request also has a matching key", () => {
  const headers = { ...createSigV4Header('us-east-1'), 'x-api-key': 'sk-ant-api03-made-up' };
  findTestTarget('/bedrock/model/m/invoke', headers);
  assert.deepEqual(headers, createSigV4Header('us-east-1'));
});

test('a request with Azure headers uses a custom `openai` base URL, unless an `azure` base URL is set', () => {
  const { env } = withBaseUrl('openai', `${AZURE_URL}/openai/v1`);
  const getProviderName = (extraEnv) =>
    findTestTarget('/v1/responses', { 'api-key': 'made-up' }, { env: { ...env, ...extraEnv } }).name;
  assert.deepEqual([getProviderName(), getProviderName(withBaseUrl('azure', AZURE_URL).env)], ['openai', 'azure']);
});
