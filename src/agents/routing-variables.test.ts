import assert from 'node:assert/strict';
import { test } from 'node:test';
import claude from './claude/launch.ts';
import gemini from './gemini/launch.ts';
import { createLaunchFixture } from './launcher.fixture.ts';

for (const name of ['ALL_PROXY', 'all_proxy', 'HTTPS_PROXY', 'http_proxy', 'NODE_EXTRA_CA_CERTS']) {
  test(`an untrusted project cannot set ${name}`, async () => {
    const { launch } = createLaunchFixture({
      'repo/.claude/settings.json': { env: { [name]: 'value' } },
      'repo/.env': `${name}=value\n`,
    });
    for (const launcher of [claude, gemini]) await assert.rejects(launch(launcher), new RegExp(`sets ${name}\\.`));
  });
}

test("an untrusted project's .env file may set the endpoints of other programs", async () => {
  const { launch, connections, endRun } = createLaunchFixture({
    'repo/.env': 'API_BASE_URL=https://example.com\nAWS_REGION=us-east-1\n',
  });
  await launch(gemini, [], { GEMINI_API_KEY: 'synthetic-key' });
  endRun();
  assert.deepEqual(connections[0], ['gemini', undefined]);
});
