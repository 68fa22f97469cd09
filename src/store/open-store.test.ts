import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createEncryptionKey, createTempFile } from '../../test/support/team.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { createPassthroughDecision } from '../policy/compute-decision.ts';
import { saveDecision } from './decisions.ts';
import { openStore } from './open-store.ts';
import { pruneStore } from './prune.ts';
import { insertRow } from './sql.ts';
import { defineStoreSuite } from './store-suite.fixture.ts';

defineStoreSuite(() => ({ CAVEMAN_HOME: createTempDirectory() }));

const LARGE_ROW_BYTES = 17 * 1024 * 1024;
const openTestStore = async (env) => openStore(await loadSettings({ CAVEMAN_HOME: createTempDirectory(), ...env }));

test('a prune of small rows among others leaves no fragment of them in a large, busy store, and shrinks the file', async () => {
  await using store = await openTestStore();
  await store.sql.transaction(async (query) => {
    for (let index = 0; index < 2000; index++) {
      const isUnused = (index * 7919) % 97 < 70;
      const body = Buffer.alloc(60 + ((index * 104_729) % 2500), isUnused ? 'secret' : 'public');
      const row = { handle: `h${(index * 613) % 2000}`, owner: '', kind: 'copy', bytes: body.length, body };
      await insertRow(query, 'originals', { ...row, used_at: isUnused ? 0 : 2000 });
    }
    const body = Buffer.alloc(LARGE_ROW_BYTES);
    await insertRow(query, 'originals', {
      handle: 'large',
      owner: '',
      kind: 'copy',
      bytes: body.length,
      used_at: 2000,
      body,
    });
  });
  await saveDecision(store, { owner: '', session: '', agent: '', tool: '' }, createPassthroughDecision('key', 'short'));
  const { deleted, isErased } = await pruneStore(store, 1000, true);
  const file = readFileSync(store.sql.path);
  assert.ok(isErased && !file.includes('secret') && file.length < LARGE_ROW_BYTES + deleted.bytes);
});

test('a key file may contain a BOM, CRLF line endings, comments and blank lines', async () => {
  const [first, second] = [createEncryptionKey(), createEncryptionKey()];
  const file = createTempFile(`\ufeff# current\r\n${first}\r\n\r\n  ${second},\r\n`);
  const { cipher } = await openTestStore({ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY_FILE: file });
  const [firstKeyStore, secondKeyStore] = await Promise.all(
    [first, second].map((key) => openTestStore({ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: key })),
  );
  assert.equal(String(firstKeyStore.cipher.decrypt(cipher.encrypt(Buffer.from('text'), 'x'), 'x')), 'text');
  assert.equal(String(cipher.decrypt(secondKeyStore.cipher.encrypt(Buffer.from('text'), 'x'), 'x')), 'text');
});

test('decryption detects any modified byte and any truncation', async () => {
  const { cipher } = await openTestStore({ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: createEncryptionKey() });
  const encrypted = cipher.encrypt(Buffer.from('some text'), 'x');
  assert.notDeepEqual(cipher.encrypt(Buffer.from('some text'), 'x'), encrypted);
  for (const [index, byte] of encrypted.entries()) {
    assert.throws(() => cipher.decrypt(encrypted.with(index, byte ^ 1), 'x'), { name: 'UserError' });
    assert.throws(() => cipher.decrypt(encrypted.subarray(0, index), 'x'), { name: 'UserError' });
  }
});

test('an invalid key prevents opening the store, and is not quoted in the error', async () => {
  for (const [env, message] of [
    [
      { CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: `${createEncryptionKey()},hunter2` },
      /invalid key at position 2: expected 32 bytes/,
    ],
    [{ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: ' ' }, /contains no key/],
    [{ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY_FILE: createTempFile('\n') }, /contains no key/],
    [{ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY_FILE: `${createTempDirectory()}/none` }, /does not exist/],
    [
      {
        CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY_FILE: createTempFile(createEncryptionKey()),
        CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: createEncryptionKey(),
      },
      /not both/,
    ],
  ]) {
    await assert.rejects(
      openTestStore(env),
      (error) => message.test(error.message) && !error.message.includes('hunter2'),
    );
  }
});

// `openStore` makes no connection.
test('a remote database URL must specify sslmode', async () => {
  const openWithUrl = (url) => openTestStore({ CAVEMAN_MIDDLEWARE_DATABASE_URL: url });
  for (const url of [
    'u:hunter2@db.example/x',
    'localhost/x?host=db.example',
    '127.0.0.1.example/x',
    'db.example/x?sslmode=prefer',
  ]) {
    await assert.rejects(
      openWithUrl(`postgres://${url}`),
      ({ message }) => /sslmode/.test(message) && !/hunter2/.test(message),
    );
  }
  await assert.rejects(openWithUrl('mysql://localhost/x'), /must look like postgres:/);
  for (const url of ['localhost/x', '[::1]/x', '/x?host=/run/postgresql', 'db.example/x?sslmode=disable']) {
    await using store = await openWithUrl(`postgresql://${url}`);
    assert.equal(store.sql.name, 'postgres');
  }
});
