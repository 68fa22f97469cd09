import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMemoryFixture, createSuccessPayload, readAllFiles } from '../memory.fixture.ts';
import { sanitizeText } from './sanitize-text.ts';
import { isSecretCommand } from './secret-commands.ts';

const SECRET = 'Zq17plum9x';

const createPromptEvent = (prompt) => ['user-prompt-submit', { prompt }];
const createCommandEvent = (command, output) => ['post-tool-use', createSuccessPayload(command, output)];
const createToolEvent = (tool_name, tool_input, tool_response) => [
  'post-tool-use',
  { tool_name, tool_input, tool_response },
];

async function assertSecretIsNotStored(sessions) {
  const { runHook, settings } = await createMemoryFixture();
  for (const [index, events] of sessions.entries()) {
    for (const [event, payload] of events) await runHook(event, payload, `session-${index}`);
    assert.ok(!readAllFiles(settings.dataDir).toLowerCase().includes(SECRET.toLowerCase()), JSON.stringify(events));
  }
}

test('a labelled password in prose, code or a listing is not stored', () =>
  assertSecretIsNotStored(
    [
      `- **Admin Password** — \`${SECRET}\``,
      `**Password (prod):** \`${SECRET}\``,
      `the password is\n${SECRET}`,
      `set the password to ${SECRET}`,
      `ops@example.com  /  ${SECRET}`,
      `ops@example.com pw ${SECRET}`,
      `use admin / ${SECRET}`,
      `sqlplus scott/${SECRET}@orcl`,
      `mongosh -u ops -p ${SECRET}`,
      `ENV DB_PASSWORD ${SECRET}`,
      `set -x API_TOKEN ${SECRET}`,
      `STRIPE_KEY: ${SECRET}`,
      `os.Setenv("DB_PASSWORD", "${SECRET}")`,
      `auth=("ops", "${SECRET}")`,
      `const password: string = "${SECRET}";`,
      `NAME      PASSWORD\nadmin     ${SECRET}`,
      `invalid password: ${SECRET} was rejected`,
    ].map((prompt) => [createPromptEvent(prompt)]),
  ));

test('calls that print or set a secret are not stored', () =>
  assertSecretIsNotStored([
    [createPromptEvent('Deploy')],
    ...[
      'kubectl --context prod --namespace payments --request-timeout 5s get secret db',
      '(printenv DB_URL)',
      'if true; then env; fi',
      'sudo env',
      'infisical export',
      'npm config get _authToken',
      'redis-cli config get requirepass',
      `rabbitmqctl add_user ops ${SECRET}`,
      `echo ${SECRET} | sudo -S make install`,
      `firebase functions:config:set mail.login=${SECRET}`,
      `keytool -list -storepass ${SECRET}`,
    ].map((command) => [createCommandEvent(command, SECRET)]),
    [createToolEvent('mcp__vault__read_secret', { path: 'prod/db' }, SECRET)],
    [createToolEvent('mcp__playwright__browser_type', { element: 'Password field', text: SECRET }, 'ok')],
  ]));

test('a secret that the agent repeats without its label, or attached to a prefix, is not stored', () =>
  assertSecretIsNotStored([
    ...[`deploy -k${SECRET}`, `deploy q=a%20${SECRET}`, `deploy "a\\n${SECRET}"`].map((command) => [
      createPromptEvent(`Use <private>${SECRET}</private>`),
      createCommandEvent(command),
    ]),
    [
      createCommandEvent('cat config.yml', `password: ${SECRET}`),
      ['stop', { last_assistant_message: `It uses ${SECRET}.` }],
    ],
    [createCommandEvent('./provision', `password: ${SECRET}`), createCommandEvent(`./connect ops ${SECRET}`)],
  ]));

test('wrapped errors, properties of secrets and test filters are not treated as secrets', async () => {
  for (const text of [
    'failed to refresh token: context deadline exceeded',
    'failed to get credentials: no such file',
    'invalid password: too short',
    'CACHE_KEY_PREFIX=app',
    'TOKEN_URL=https://example.com/oauth/token',
    'ACCESS_TOKEN_EXPIRE=30',
    'SORT_KEY = "created_at"',
    'ENV NODE_VERSION 26.1.0',
    'password - required for login',
  ])
    assert.equal(await sanitizeText(text), text);
  for (const command of ['npm test -- token', 'npx vitest run secrets', 'npm run test:token'])
    assert.equal(isSecretCommand(command), false, command);
});

test('a password-like value in a skipped call does not redact the names that it starts with', async () => {
  const { runHook, listObservations } = await createMemoryFixture();
  await runHook(...createCommandEvent('printenv', 'BRANCH=git-sync-pr-71'));
  await runHook('stop', { last_assistant_message: 'The git-sync branch is git-sync-pr-71.' });
  assert.equal((await listObservations())[0].content, 'The git-sync branch is [redacted].');
});
