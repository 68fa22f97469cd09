import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createLaunchFixture } from '../launcher.fixture.ts';
import opencode from './launch.ts';

const parseInlineConfig = ({ env }) => JSON.parse(env.OPENCODE_CONFIG_CONTENT);

test('routes only the providers that the user has configured, each to its own host', async () => {
  const { launch, connections } = createLaunchFixture({
    '.cache/opencode/models.json': {
      router: { env: ['ROUTER_KEY'], api: 'https://router/v1' },
      unused: { env: ['UNUSED_KEY'], api: 'https://unused/v1' },
      mixed: { env: ['ROUTER_KEY'], api: 'https://a', models: { m: { provider: { api: 'https://b' } } } },
      signed: { env: ['ROUTER_KEY'], npm: '@ai-sdk/amazon-bedrock' },
    },
    '.local/share/opencode/auth.json': { openai: { type: 'oauth' }, anthropic: { type: 'api' } },
    '.config/opencode/opencode.json': { provider: { anthropic: { options: { baseURL: 'https://mine/v1' } } } },
    'repo/.opencode/opencode.json': { provider: { anthropic: { options: { baseURL: '{file:url}' } } } },
    'repo/.opencode/url': 'https://project/v1\n',
  });
  const plan = await launch(opencode, [], { ROUTER_KEY: 'k', OPENCODE_CONFIG_CONTENT: '{"model":"a/b"}' });
  assert.deepEqual(connections, [
    ['anthropic', 'https://project/v1'],
    ['openai', 'https://router/v1'],
  ]);
  assert.deepEqual(
    [Object.keys(parseInlineConfig(plan).provider), parseInlineConfig(plan).model],
    [['anthropic', 'router'], 'a/b'],
  );
  assert.match(plan.notice, /openai, mixed, signed bypass the proxy/);
});

test('preserves a global permission setting', async () => {
  const { launch } = createLaunchFixture({ '.config/opencode/opencode.json': { permission: 'ask' } });
  assert.deepEqual(parseInlineConfig(await launch(opencode)).permission, {
    '*': 'ask',
    caveman_caveman_retrieve: 'allow',
  });
});
