// Locks, kills, a full disk and `caveman prune`, against the built proxy.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import * as fc from 'fast-check';
import { loadSettings } from '../../../src/config/settings.ts';
import { getStorePath, openStore } from '../../../src/store/open-store.ts';
import { readOriginal, saveOriginal } from '../../../src/store/originals.ts';
import { Database } from '../../../src/util/sqlite-database.ts';
import {
  addLineNumbers,
  createAnthropicRequest,
  createNoisyLog,
  createSourceFile,
  createToolExchange,
  findHandle,
} from '../../support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';
import { FIXTURE_DIRECTORY } from '../../support/verify-store-fixture.ts';

const getLastResult = (provider) => [...getAnthropicToolResults(provider.requests.at(-1).json).values()].at(-1);

async function runCaveman(env, ...args) {
  const { status, stdout, stderr } = await runBin('caveman', args, { env: createCleanEnv(createTempDirectory(), env) });
  assert.equal(status, 0, stderr);
  return stdout;
}

test('two proxies never change a history, under any sequence of locks, retries and kills', async () => {
  const step = fc.record({
    proxyIndex: fc.constantFrom(0, 1),
    isLocked: fc.boolean(),
    isRetry: fc.boolean(),
    signal: fc.constantFrom(undefined, undefined, 'SIGTERM', 'SIGKILL'),
  });
  const steps = await fc.sample(step, {
    seed: Number(process.env.FUZZ_SEED ?? 1),
    numRuns: Number(process.env.FUZZ_STEPS ?? 24),
  });
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  await using cleanup = new AsyncDisposableStack();
  const proxies = [cleanup.use(await spawnProxy(env)), cleanup.use(await spawnProxy(env))];
  using lockHolder = new Database(getStorePath(env.CAVEMAN_HOME), { timeout: 10_000 });
  const history = [];
  for (const [index, { proxyIndex, isLocked, isRetry, signal }] of steps.entries()) {
    if (isLocked !== lockHolder.isTransaction) lockHolder.exec(isLocked ? 'BEGIN IMMEDIATE' : 'ROLLBACK');
    if (!isRetry || index === 0) history.push(...createToolExchange(createNoisyLog(index, 200)));
    assert.equal((await proxies[proxyIndex].post(createAnthropicRequest(history))).status, 200, `step ${index}`);
    if (!signal) continue;
    await proxies[proxyIndex].kill(signal);
    proxies[proxyIndex] = cleanup.use(await spawnProxy(env));
  }
  await using store = await openStore(await loadSettings(env));
  const originals = getAnthropicToolResults({ messages: history });
  const shortenedResults = [...getAnthropicToolResults(provider.requests.at(-1).json)].filter(([, text]) =>
    findHandle(text),
  );
  assert.ok(shortenedResults.length > 0 && shortenedResults.length < originals.size);
  for (const [id, text] of shortenedResults)
    assert.equal(await readOriginal(store, '', findHandle(text)), originals.get(id));
});

test('reading and pruning work on a full disk', async () => {
  const scenarioPath = join(import.meta.dirname, 'full-disk-scenario.ts');
  // A user namespace lets any user mount a tmpfs.
  const script = 'mount -t tmpfs -o size=12m tmpfs "$2" && exec "$0" "$@"';
  await promisify(execFile)('unshare', [
    '-rm',
    'sh',
    '-c',
    script,
    process.execPath,
    scenarioPath,
    createTempDirectory(),
  ]);
});

for (const format of ['a new store', 'a store that format 1 created']) {
  test(`prune leaves no tool output in the files of ${format}, shrinks it, and keeps the totals`, async () => {
    await using provider = await startMockAnthropic();
    const env = createProxyEnv(provider);
    const path = getStorePath(env.CAVEMAN_HOME);
    if (format !== 'a new store') copyFileSync(join(FIXTURE_DIRECTORY, 'store-format-1.db'), path);
    const key = JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, 'store-format-1.json'))).key;
    await using proxy = await spawnProxy({ ...env, CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: key });
    for (let index = 0; index < 8; index++) {
      const file = addLineNumbers(`${createSourceFile()}\nconst secret = '${randomBytes(60_000).toBase64()}';`);
      const turns = [
        createToolExchange(file, { name: 'Read', input: { file_path: 'a.ts' } }),
        createToolExchange(createNoisyLog(index)),
      ];
      for (const turn of turns) await (await proxy.post(createAnthropicRequest(turn))).text();
    }
    await runCaveman({ ...env, CAVEMAN_LISTEN: proxy.host }, 'status');
    const readTotals = async () => {
      const { totals, by } = JSON.parse(await runCaveman(env, 'stats', '--json'));
      return { totals, by };
    };
    const expectedTotals = await readTotals();
    let blobs;
    {
      using database = new Database(path);
      const statement = `SELECT form FROM decisions WHERE owner = '' AND form NOT NULL UNION SELECT body FROM originals WHERE owner = ''`;
      blobs = database
        .prepare(statement)
        .all()
        .map(({ form }) => Buffer.from(form));
    }
    assert.ok(blobs.length >= 24);

    assert.match(await runCaveman(env, 'prune', '--older-than', '0s', '--yes'), /Rolled up \d+ requests/);
    const files = Buffer.concat(
      readdirSync(env.CAVEMAN_HOME).map((name) => readFileSync(join(env.CAVEMAN_HOME, name))),
    );
    for (const blob of blobs)
      for (let offset = 0; offset + 32 <= blob.length; offset += 2000)
        assert.ok(!files.includes(blob.subarray(offset, offset + 32)));
    assert.ok(statSync(path).size < 256 * 1024);
    assert.deepEqual(await readTotals(), expectedTotals);
  });
}

test('requests are compressed during a prune', async () => {
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  {
    await using store = await openStore(await loadSettings(env));
    const text = randomBytes(200_000).toBase64();
    for (let index = 0; index < 150; index++)
      await saveOriginal(store, '', { handle: `h${index}`, text, kind: 'copy' });
    await store.sql.query('UPDATE originals SET used_at = 0');
  }
  await using proxy = await spawnProxy(env);
  let pruneOutput;
  const prune = runCaveman(env, 'prune', '--older-than', '1d').then(
    (stdout) => {
      pruneOutput = stdout;
    },
    (error) => {
      pruneOutput = error.message;
    },
  );
  for (let seed = 0; pruneOutput === undefined; seed++) {
    await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog(seed, 200))));
    assert.ok(findHandle(getLastResult(provider)));
  }
  await prune;
  assert.match(pruneOutput, /Deleted 150 originals/);
});

test('a store that is deleted under a live proxy is reported by status, and its handles resolve again', async () => {
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  await using proxy = await spawnProxy(env);
  const history = createToolExchange(createNoisyLog());
  await proxy.post(createAnthropicRequest(history));
  const handle = findHandle(getLastResult(provider));
  rmSync(getStorePath(env.CAVEMAN_HOME));
  assert.match(await runCaveman({ ...env, CAVEMAN_LISTEN: proxy.host }, 'status'), /deleted or replaced/);
  await proxy.post(createAnthropicRequest([...history, ...createToolExchange('ok')]));
  assert.equal(await runCaveman(env, 'retrieve', handle), createNoisyLog());
});

test('a full store logs a warning', async () => {
  await using provider = await startMockAnthropic();
  await using proxy = await spawnProxy(createProxyEnv(provider, { CAVEMAN_CCR_MAX_BYTES: '10' }));
  await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())));
  assert.match((await proxy.kill('SIGTERM')).stderr, /The store is full.*caveman prune/);
});
