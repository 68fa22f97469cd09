// Anthropic's SDKs for its own API, Bedrock and Vertex, and the AWS SDK.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Anthropic, AnthropicBedrock, AnthropicVertex, bedrock, Sha256, SignatureV4 } from '../../sdks/clients.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { getCloudToolResults, startMockClouds } from './mock-clouds.ts';
import { createModelScript, runConversation, startProxyFor, TASK, TOOLS } from './tool-loop.ts';

const [MODEL, REGION] = ['claude-sonnet-5', 'eu-west-3'];
const BEDROCK_MODEL = `eu.anthropic.${MODEL}-v1:0`;
const TOKEN = 'a-shared-token-of-some-length';
const credentials = { accessKeyId: 'AKIAMADEUP', secretAccessKey: 'made-up', sessionToken: 'made-up-session' };
const awsEnv = {
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  AWS_SESSION_TOKEN: credentials.sessionToken,
};

/** Recomputes the signature of the received request with the AWS signer, as Bedrock would, and compares it. */
async function assertSigned({ method, path, headers, body }) {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(';');
  assert.ok(names.includes('host') && names.includes('x-amz-security-token'));
  // Without the header, the signer hashes the body itself.
  const signedHeaders = names.filter((name) => name !== 'x-amz-content-sha256').map((name) => [name, headers[name]]);
  const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const signer = new SignatureV4({ credentials, region: REGION, service: 'bedrock', sha256: Sha256 });
  const signed = await signer.sign({ method, path, headers: Object.fromEntries(signedHeaders), body }, { signingDate });
  assert.equal(headers.authorization, signed.headers.authorization);
}

const claudeTools = TOOLS.map((name) => ({ name, input_schema: { type: 'object' } }));
const toToolResult = ({ id, output }) => ({ type: 'tool_result', tool_use_id: id, content: output });
const toReply = ({ content: [block] }) => (block.type === 'tool_use' ? { call: block } : block);

function createMessagesSender(client, model, isStreamed) {
  const request = {
    model,
    max_tokens: 100,
    system: 'Be brief.',
    tools: claudeTools,
    messages: [{ role: 'user', content: TASK }],
  };
  return async (completedCall) => {
    if (completedCall) request.messages.push({ role: 'user', content: [toToolResult(completedCall)] });
    const { content } = await (isStreamed
      ? client.messages.stream(request).finalMessage()
      : client.messages.create(request));
    request.messages.push({ role: 'assistant', content });
    return toReply({ content });
  };
}

async function readStream({ stream }) {
  const events = Object.assign({}, ...(await Array.fromAsync(stream)));
  const { text, toolUse } = events.contentBlockDelta.delta;
  return text ? { text } : { toolUse: { ...events.contentBlockStart.start.toolUse, input: JSON.parse(toolUse.input) } };
}

function createConverseSender(client, modelId, isStreamed) {
  const tools = TOOLS.map((name) => ({ toolSpec: { name, inputSchema: { json: { type: 'object' } } } }));
  const request = { modelId, toolConfig: { tools }, messages: [{ role: 'user', content: [{ text: TASK }] }] };
  return async (completedCall) => {
    const toolResult = completedCall && {
      toolUseId: completedCall.toolUseId,
      content: [{ text: completedCall.output }],
    };
    if (toolResult) request.messages.push({ role: 'user', content: [{ toolResult }] });
    const block = isStreamed
      ? await readStream(await client.send(new bedrock.ConverseStreamCommand(request)))
      : (await client.send(new bedrock.ConverseCommand(request))).output.message.content[0];
    request.messages.push({ role: 'assistant', content: [block] });
    return { call: block.toolUse, text: block.text };
  };
}

const createAwsClient = (endpoint, options) =>
  new bedrock.BedrockRuntimeClient({ endpoint, region: REGION, credentials, maxAttempts: 1, ...options });
const createAnthropicBedrockClient = (baseURL, options) =>
  new AnthropicBedrock({ baseURL, awsRegion: REGION, maxRetries: 0, ...options });
const countBreakpoints = ({ requests }, key) => requests.map(({ body }) => body.toString().split(key).length - 1);

for (const isStreamed of [false, true]) {
  const variantLabel = isStreamed ? 'streamed, prefixed route' : 'not streamed, unprefixed route';
  const getBaseUrl = ({ url }, prefix) => (isStreamed ? url + prefix : url);

  test(`Anthropic: ${variantLabel}`, async () => {
    await using provider = await startMockAnthropic(createModelScript(getAnthropicToolResults));
    await using proxy = await startProxyFor(provider);
    const client = new Anthropic({ baseURL: getBaseUrl(proxy, '/anthropic'), apiKey: 'sk-ant-made-up' });
    await runConversation(
      proxy,
      { provider: 'anthropic', model: MODEL },
      createMessagesSender(client, MODEL, isStreamed),
    );
    assert.deepEqual(countBreakpoints(provider, 'cache_control'), [0, 3, 3]);
  });

  test(`Anthropic threads, with an expired thread resent in full: ${variantLabel}`, async () => {
    const threads = new Map();
    await using provider = await startMockClouds(createModelScript(getCloudToolResults), threads);
    await using proxy = await startProxyFor(provider);
    const client = new Anthropic({ baseURL: getBaseUrl(proxy, '/anthropic'), apiKey: 'sk-ant-made-up' });
    const thread = client.beta.messages.thread({ model: MODEL, max_tokens: 100, tools: claudeTools });
    await runConversation(proxy, { provider: 'anthropic', model: MODEL }, async (completedCall) => {
      if (completedCall?.name === 'caveman_retrieve') threads.clear();
      const message = { role: 'user', content: completedCall ? [toToolResult(completedCall)] : TASK };
      return toReply(await (isStreamed ? thread.stream(message).finalMessage() : thread.send(message)));
    });
    assert.deepEqual(
      provider.requests.map(({ json }) => [json.thread.type, json.messages.length]).join(' '),
      'create,1 continue,1 continue,1 create,5',
    );
    assert.deepEqual(countBreakpoints(provider, 'cache_control'), [0, 1, 1, 2]);
  });

  test(`Claude on Vertex: ${variantLabel}`, async () => {
    await using provider = await startMockClouds(createModelScript(getCloudToolResults));
    await using proxy = await startProxyFor(provider);
    const authClient = { getRequestHeaders: async () => new Headers({ authorization: 'Bearer ya29.made-up' }) };
    const client = new AnthropicVertex({
      baseURL: getBaseUrl(proxy, '/vertex/v1'),
      region: 'eu',
      projectId: 'p',
      authClient,
    });
    await runConversation(proxy, { provider: 'vertex', model: MODEL }, createMessagesSender(client, MODEL, isStreamed));
    assert.match(provider.requests[0].path, /^\/v1\/projects\/p\/locations\/eu\/publishers\/anthropic\//);
    assert.equal(provider.requests[0].headers.authorization, 'Bearer ya29.made-up');
  });

  test(`Bedrock Invoke, signed after the splice: ${variantLabel}`, async () => {
    await using provider = await startMockClouds(createModelScript(getCloudToolResults));
    await using proxy = await startProxyFor(provider, awsEnv);
    const client = createAnthropicBedrockClient(getBaseUrl(proxy, '/bedrock'), {
      providerChainResolver: async () => async () => credentials,
    });
    const sendTurn = createMessagesSender(client, BEDROCK_MODEL, isStreamed);
    await runConversation(proxy, { provider: 'bedrock', model: BEDROCK_MODEL }, sendTurn);
    for (const request of provider.requests) await assertSigned(request);
    assert.deepEqual(countBreakpoints(provider, 'cache_control'), [0, 3, 3]);
  });

  test(`Bedrock Converse, over the AWS SDK's HTTP/2 and with a profile: ${variantLabel}`, async () => {
    const file = join(createTempDirectory(), 'credentials');
    const lines = Object.entries(awsEnv).map(([name, value]) => `${name.toLowerCase()} = ${value}`);
    writeFileSync(file, ['[work]', ...lines].join('\n'));
    await using provider = await startMockClouds(createModelScript(getCloudToolResults));
    await using proxy = await startProxyFor(provider, { AWS_SHARED_CREDENTIALS_FILE: file, AWS_PROFILE: 'work' });
    const arn = `arn:aws:bedrock:${REGION}:123456789012:inference-profile/${BEDROCK_MODEL}`;
    const sendTurn = createConverseSender(createAwsClient(getBaseUrl(proxy, '/bedrock')), arn, isStreamed);
    await runConversation(proxy, { provider: 'bedrock', model: BEDROCK_MODEL }, sendTurn);
    for (const request of provider.requests) await assertSigned(request);
    assert.deepEqual(countBreakpoints(provider, 'cachePoint'), [0, 2, 2]);
  });
}

test("Bedrock: the shared token uses the server's credentials, and a client's own API key takes precedence", async () => {
  await using provider = await startMockClouds(createModelScript(getCloudToolResults));
  await using proxy = await startProxyFor(provider, { ...awsEnv, AWS_REGION: REGION, CAVEMAN_AUTH_TOKEN: TOKEN });
  await createMessagesSender(createAnthropicBedrockClient(proxy.url, { apiKey: TOKEN }), BEDROCK_MODEL)();
  await assertSigned(provider.requests[0]);
  const clientWithOwnKey = createAnthropicBedrockClient(proxy.url, {
    apiKey: 'ABSKmade-up',
    defaultHeaders: { 'x-cave-api-key': TOKEN },
  });
  await createMessagesSender(clientWithOwnKey, BEDROCK_MODEL)();
  assert.equal(provider.requests[1].headers.authorization, 'Bearer ABSKmade-up');
  assert.ok(!JSON.stringify(provider.requests.map(({ headers }) => headers)).includes(TOKEN));
});

test('Bedrock: the AWS SDK reports the fix when the proxy has no credentials or different ones', async () => {
  await using provider = await startMockClouds(createModelScript(getCloudToolResults));
  const cases = [
    [{}, /found no AWS credentials/],
    [{ ...awsEnv, AWS_ACCESS_KEY_ID: 'AKIAOTHER' }, /another AWS key/],
  ];
  for (const [env, message] of cases) {
    await using proxy = await startProxyFor(provider, env);
    await assert.rejects(createConverseSender(createAwsClient(proxy.url), BEDROCK_MODEL)(), { message });
  }
  assert.deepEqual(provider.requests, []);
});
