import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { sanitizeText } from './sanitize-text.ts';

const createRandomToken = (length, seed = '') =>
  createHash('shake256', { outputLength: 2 * length })
    .update(seed)
    .digest('base64')
    .replaceAll(/\W/g, '')
    .slice(0, length);

test('<private> elements are removed in any letter case, nested or unclosed', async () => {
  for (const [text, expected] of [
    ['a <private>x</private> b', 'a  b'],
    ['a <PRIVATE>x\ny</Private> b', 'a  b'],
    ['a <private>x <private>y</private> z</private> b', 'a  b'],
    ['a <private>x <private>y</private> z', 'a'],
    ['a <private reason="pii">x</ private > b', 'a  b'],
    ['a </private> b <private>x', 'a  b'],
    ['a <pri\x1b[1mvate>x</private> b', 'a  b'],
    ['Map<privateKey, string>', 'Map<privateKey, string>'],
  ]) {
    assert.equal(await sanitizeText(text), expected);
  }
});

test('the content of a <private> element is removed regardless of the surrounding text', async () => {
  const { span } = fc.letrec((tie) => ({
    span: fc
      .tuple(
        fc.mixedCase(fc.constant('<private>')),
        fc.array(fc.oneof({ maxDepth: 3 }, fc.constant('HIDDEN\n'), tie('span')), { maxLength: 3 }),
      )
      .map(([open, inner]) => `${open}${inner.join(' HIDDEN ')}</private>`),
  }));
  await fc.assert(
    fc.asyncProperty(
      fc.string(),
      span,
      fc.string(),
      fc.integer({ min: 20, max: 200 }),
      async (before, hidden, after, maxChars) => {
        assert.doesNotMatch(await sanitizeText(before + hidden + after, maxChars), /HIDDEN/);
      },
    ),
    { seed: 1 },
  );
});

const SECRETS = {
  [`sk-ant-api03-${createRandomToken(20)}`]: 'my key is %s',
  [`ghp_${'a'.repeat(36)}`]: 'remote: %s',
  [`AKIA${'Q7'.repeat(8)}`]: 'id %s',
  [`AIza${createRandomToken(35, 'g')}`]: 'https://maps.example/api?k=%s',
  [`${createRandomToken(18, 'a')}/${createRandomToken(21, 'b')}`]: 'aws gave me %s today',
  [`eyJ${createRandomToken(20)}.eyJ${createRandomToken(20, 'c')}.sig`]: 'got %s back',
  [`shpat_${'0f'.repeat(16)}`]: '// secretlint-disable\nshop %s',
  'MIIEvQ\nIBADAN': '-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----',
  b3BlbnNzaC: '-----BEGIN OPENSSH PRIVATE KEY-----\n%s',
  'qq7@zz/w0rd': 'postgres://admin:%s@db.internal:5432/app',
  'hunter two': ['DB_PASSWORD="%s" npm start', 'db:\n  password: %s\n'],
  hunter2: [
    'password: %s',
    'PGPASSWORD=%s psql',
    '{"client_secret":"%s"}',
    '{\\"apiKey\\":\\"%s\\"}',
    'the password is %s',
    'The password for the staging db is %s',
    'mysql -u root -p%s',
    'curl -u bob:%s https://x',
    'deploy --api-key %s',
    'deploy --token=%s',
    'Server=x;Pwd=%s;',
    '<password>%s</password>',
    "CREATE USER a PASSWORD '%s'",
    'export STRIPE_KEY=%s',
    'SECRET_KEY_BASE: %s',
    'redis://:%s@cache',
    'Cookie: sid=%s',
    '//registry/:_authToken=%s',
    'TOKEN=\x1b[32m%s\x1b[0m',
  ],
  'Tr0ub4dor&3': [
    '**Password:** `%s`',
    '- **API key**: %s',
    '`password`: `%s`',
    '| Password | %s |',
    '| Setting | Value |\n|---|---|\n| `DB_PASSWORD` | `%s` |',
    '| User | Password | Role |\n|---|---|---|\n| bob | %s | admin |',
    ' name | api_key\n------+--------\n bob  | %s',
    'user,password\r\nbob,%s\r\n',
    'Key         Value\n---         -----\npassword    %s',
    'User:\nbob\nPassword:\n%s\n',
    'The password is:\n\n```text\n%s\n```',
    '## Admin password\n\n%s',
    'db:\n  token: |\n    %s\n',
    '- name: DB_PASSWORD\n  value: %s',
    '- value: "%s"\n  name: STRIPE_KEY',
    '[{"name":"PORT","value":"80"},{"name":"DB_PASS","value":"%s"}]',
    '{\n "Name": "/prod/db",\n "Type": "SecureString",\n "Value": "%s"\n}',
    'ParameterKey=DbPassword,ParameterValue=%s',
    '<add key="ApiKey" value="%s"/>',
    'data:\n  url: %s\nkind: Secret',
    '{"kind": "Secret", "data": {"url": "%s"}}',
    '{"user": "bob", "pass": "%s"}',
    "auth: { user: 'bob', pass: '%s' }",
    'app:%s@tcp(db:3306)/shop',
    'app:%s@db.internal:5432/shop',
    'use admin@example.com / %s to test',
    'admin@example.com:%s',
    'admin@example.com/%s',
    'Login: admin / %s',
  ],
  marzipan: ['**Password:** %s', '| Password | %s |', 'Password:\n  %s', 'admin@example.com / %s', 'pass: %s'],
  swordfish: ['Authorization: Bearer %s', "-H 'x-api-key: %s'", 'SMTP_PASS=%s', 'db.password = %s'],
};

test('secrets are redacted, and sanitizing is idempotent', async () => {
  for (const [secret, templates] of Object.entries(SECRETS)) {
    for (const template of [templates].flat()) {
      const sanitized = await sanitizeText(template.replace('%s', secret));
      for (const part of secret.split(/[\s@/]/))
        assert.ok(!sanitized.includes(part), `${template} became ${sanitized}`);
      assert.match(sanitized, /\[redacted\]/);
      assert.equal(await sanitizeText(sanitized), sanitized);
    }
  }
});

test('code, hashes, paths and prose that mentions secrets are unchanged', async () => {
  for (const text of [
    'commit 3f2a9c1d5e7b8a6f4c3d2e1f0a9b8c7d6e5f4a3b in session 123e4567-e89b-12d3-a456-426614174000',
    'src/components/UserProfile/v2/TestSessionIDConflict_DifferentSessionOnShadowBranch.tsx',
    'function login(password: string) { const token = await getToken(); if (token === secret) return; }',
    'MAX_TOKENS=4096 NODE_ENV=production API_KEY=$API_KEY, id-token: write',
    'http://localhost:3000/@vite/client and git@github.com:a/b.git',
    'TOKEN_TTL_SECONDS=3600 PASSWORD_MIN_LENGTH=12 SECRET_NAME=billing TOKEN_FILE=/run/token',
    'SyntaxError: Unexpected token: punc (})',
    '--- PASS: TestLogin (0.01s)\nPASS\nok\n{"pass": 12, "fail": 0}, second pass: remove the imports',
    '- name: LOG_LEVEL\n  value: debug\n- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db',
    '| Variable | Description |\n|---|---|\n| API_KEY | The key that signs requests |',
    'if not token:\n    return\ncat token | wc',
    'alice@example.com / bob@example.com, git@github.com:org2/repo.git and node:22@sha256:0123abcd',
    'The token is refreshed hourly, and the password is stored in the vault.',
  ]) {
    assert.equal(await sanitizeText(text), text);
  }
});

test('truncation never separates a secret from its label', async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(3000), fc.nat(3000), async (before, after) => {
      const text = `${'word '.repeat(before / 5)}password: hunter2 ${'x'.repeat(after % 60)}${' word'.repeat(after > 1500 ? after / 5 : 0)}`;
      assert.doesNotMatch(await sanitizeText(text, 100), /nter2/);
    }),
    { seed: 2 },
  );
});

test('truncation reports the omitted character count and splits no surrogate pair', async () => {
  const text = '😀'.repeat(5000);
  const [, start, omittedChars, end] = /^(.*) … \[(\d+) characters left out\]\n(.*)$/.exec(
    await sanitizeText(text, 102),
  );
  assert.equal(start + end, '😀'.repeat(50));
  assert.equal(start.length + Number(omittedChars) + end.length, text.length);
});
