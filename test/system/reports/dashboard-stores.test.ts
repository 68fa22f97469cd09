// Follows what the proxy stores for the dashboard through encryption, a key change and a prune, on each database.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { loadSettings } from '../../../src/config/settings.ts';
import { isEncryptedBlob } from '../../../src/store/blob-codec.ts';
import { openStore } from '../../../src/store/open-store.ts';
import { pruneStore } from '../../../src/store/prune.ts';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
  RETRIEVE_TOOL,
} from '../../support/conversation.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { startPostgres } from '../../support/postgres.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { startTestProxy } from '../../support/test-proxy.ts';
import { openPage, startDashboard } from './dashboard-driver.ts';

const postgres = await startPostgres();
after(postgres[Symbol.asyncDispose]);

const TASK = 'Find out why the payment failed.';
const generateKey = () => randomBytes(32).toString('base64');

async function runSession(env) {
  await using provider = await startMockAnthropic();
  await using proxy = await startTestProxy(provider, env);
  const messages = [
    {
      role: 'user',
      content: ['<environment>\nWorking directory: /projects/shop\n</environment>', TASK].map((text) => ({
        type: 'text',
        text,
      })),
    },
    ...createToolExchange(createNoisyLog(1), { input: { command: 'docker logs checkout' } }),
  ];
  const headers = { 'x-claude-code-session-id': 'checkout-session', 'user-agent': 'claude-cli/2.1.0 (external, cli)' };
  const sendHistory = async () => (await proxy.post({ ...createAnthropicRequest([]), messages }, { headers })).text();
  await sendHistory();
  const handle = findHandle(JSON.stringify(provider.requests.at(-1).json));
  messages.push(...createToolExchange('one short line', { name: RETRIEVE_TOOL, input: { handle, lines: '7' } }));
  await sendHistory();
}

for (const database of ['SQLite', 'Postgres']) {
  test(`${database}: a session's command, project and task are encrypted, resealed, shown and pruned`, async () => {
    const [home, oldKey, newKey] = [createTempDirectory(), generateKey(), generateKey()];
    const env = {
      CAVEMAN_HOME: join(home, '.caveman'),
      CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: newKey,
      ...(database === 'Postgres' && { CAVEMAN_MIDDLEWARE_DATABASE_URL: await postgres.createDatabase() }),
    };
    const runCaveman = async (args, extra) =>
      (await runBin('caveman', args, { env: createCleanEnv(home, { ...env, ...extra }) })).stdout;
    await runSession({ ...env, CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: oldKey });
    await runCaveman(['reseal'], { CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: `${newKey},${oldKey}` });
    await using store = await openStore(await loadSettings(env));
    const readEncryptionFlags = async () =>
      (await store.sql.query('SELECT body FROM annotations')).map(({ body }) => isEncryptedBlob(body));
    assert.deepEqual(await readEncryptionFlags(), [true, true, true]);
    assert.match(
      await runCaveman(['stats', '--by', 'session']),
      /^Date +Project +Agent +Session .*\n\d{4}-\d\d-\d\d +shop +claude +checkout-session +2 /,
    );
    assert.match(
      await runCaveman(['stats', '--by', 'session', '--csv']),
      /,date,project,agent\r\n.*,[\d-]{10},\/projects\/shop,claude\r\n$/,
    );

    await using dashboard = await startDashboard(home, env);
    await using page = await openPage(dashboard.url);
    assert.match(await page.locator('.cards').innerText(), /2 requests/);
    await runSession(env);
    await page.getByRole('button', { name: 'Refresh' }).click();
    await page.locator('.cards', { hasText: '4 requests' }).waitFor();
    await page.getByRole('link', { name: 'Sessions' }).click();
    await page.getByRole('link', { name: TASK, exact: true }).click();
    await page.getByLabel('Was retrieved').check();
    await page.getByRole('searchbox').fill('request 100123 ');
    await page.waitForURL(/search=/);
    await page.reload();
    assert.equal(await page.locator('.compare h2').innerText(), 'Bash docker logs checkout');
    assert.match(await page.locator('.compare .legend').innerText(), /5\d\d lines omitted/);

    await pruneStore(store, Date.now() - 3_600_000, false);
    assert.equal((await readEncryptionFlags()).length, 5);
    await pruneStore(store, Date.now(), false);
    assert.deepEqual(await readEncryptionFlags(), []);
    await page.reload();
    await page.getByText('No result matches').waitFor();
    assert.doesNotMatch(await page.locator('main').innerText(), /docker logs|payment|shop/);
  });
}
