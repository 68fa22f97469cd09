import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import packageJson from '../../../package.json' with { type: 'json' };
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { createCleanEnv, getBinPath, runBin } from '../../../test/support/run-bin.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { startTestProxy } from '../../../test/support/test-proxy.ts';

/** Runs `caveman` in a temporary home. Port 0 means that no proxy is running. */
function createCliFixture(extra = {}) {
  const env = createCleanEnv(createTempDirectory(), { CAVEMAN_LISTEN: '127.0.0.1:0', ...extra });
  const runCaveman = (line, input) => runBin('caveman', line.split(' '), { env, input });
  return { env, runCaveman, home: env.CAVEMAN_HOME ?? join(env.HOME, '.caveman') };
}

describe('caveman', { concurrency: 2 }, () => {
  test('--version is the version of the package', async () => {
    assert.equal((await createCliFixture().runCaveman('--version')).stdout.trim(), packageJson.version);
  });

  test('retrieve returns the exact bytes of the input to compress', async () => {
    const { runCaveman } = createCliFixture();
    const input = Buffer.from(`\ufeff${createNoisyLog().replaceAll('\n', '\r\n')}\r\n\0 😀`);
    const { stdout } = await runCaveman('compress', input);
    assert.ok(stdout.length < input.length / 4 && stdout.includes('connection refused by ledger'));
    assert.deepEqual((await runCaveman(`retrieve ${findHandle(stdout)}`)).bytes, input);
    assert.match((await runCaveman(`retrieve ${findHandle(stdout)} --lines 301`)).stdout, /^\S+ ERROR .*ledger\r\n$/);
  });

  test('invalid input exits 1 with the cause and the remediation', async () => {
    const { runCaveman } = createCliFixture();
    const failures = [
      [runCaveman('retrieve ccr_0000000000'), /No original is stored as ccr_0000000000\. Do not retry/],
      [runCaveman('compress', Buffer.of(0xff, 0xfe, 0x61, 0)), /not UTF-8 text\. Save it as UTF-8/],
      [runCaveman('compress missing.log'), /No such file: missing\.log/],
      [runCaveman('toon encode .'), /No such file: \./],
      [runCaveman('config set memory.alpha 1'), /caveman memory config/],
      [runCaveman('prune --older-than soon'), /as in 30d/],
      [
        createCliFixture({ CAVEMAN_DISABLED_TRANSFORMS: 'repeat' }).runCaveman('compress', 'x'),
        /Did you mean "repeats"/,
      ],
    ];
    for (const [run, message] of failures) {
      const { status, stderr } = await run;
      assert.match(stderr, message);
      assert.ok(status === 1 && !stderr.includes('    at '));
    }
  });

  test('toon encodes and decodes', async () => {
    const { runCaveman } = createCliFixture();
    const rows = [
      { id: 1, name: 'a' },
      { id: 2, name: 'b, c' },
    ];
    const { stdout } = await runCaveman('toon encode', JSON.stringify(rows));
    assert.match(stdout, /^\[2\]\{id,name\}:/);
    assert.deepEqual(JSON.parse((await runCaveman('toon decode', stdout)).stdout), rows);
  });

  test("config set preserves the user's comments and key casing, and changes nothing on invalid input", async () => {
    const { runCaveman, home } = createCliFixture();
    const path = (await runCaveman('config path')).stdout.trim();
    mkdirSync(home);
    writeFileSync(path, '\ufeff# mine\r\nMode: record # for now\r\nproviders:\r\n');
    await runCaveman('config set mode compress');
    await runCaveman('config set providers.anthropic.base_url https://me:hunter2@gateway.example');
    const saved = readFileSync(path, 'utf8');
    assert.match(saved, /^\ufeff# mine\nMode: compress # for now\nproviders:\n {2}anthropic:\n/);
    assert.equal((await runCaveman('config get providers.anthropic.base_url')).stdout, 'https://***@gateway.example\n');
    assert.match((await runCaveman('config set ccr.max_byte 1')).stderr, /Did you mean "ccr\.max_bytes"/);
    assert.match((await runCaveman('config set ccr.max_bytes lots')).stderr, /expected a non-negative integer/);
    assert.match((await runCaveman('config set mode recrod')).stderr, /Unknown mode "recrod"/);
    assert.match((await runCaveman('config set transforms.disabled selct')).stderr, /Did you mean "select"/);
    assert.equal(readFileSync(path, 'utf8'), saved);
  });

  test('config set and unset find a dotted key', async () => {
    const { runCaveman, home } = createCliFixture();
    mkdirSync(home);
    writeFileSync((await runCaveman('config path')).stdout.trim(), 'ccr:\n  max_bytes: 7\nBrowser.Headless: true\n');
    await runCaveman('config set browser.headless false');
    assert.equal((await runCaveman('config get browser.headless')).stdout, 'false\n');
    for (const key of ['browser.headless', 'ccr.max_bytes', 'tls.key_file']) await runCaveman(`config unset ${key}`);
    assert.partialDeepStrictEqual(JSON.parse((await runCaveman('config get --json')).stdout), {
      'browser.headless': true,
      'ccr.max_bytes': 2 ** 29,
    });
  });

  test('status reports a full store with the remediation', async () => {
    const { runCaveman } = createCliFixture({ CAVEMAN_CCR_MAX_BYTES: '500' });
    const { stdout, stderr } = await runCaveman('compress', createNoisyLog());
    assert.equal(findHandle(stdout), undefined);
    for (const text of [stderr, (await runCaveman('status')).stdout])
      assert.match(text, /store is full.*caveman prune --older-than/);
  });

  test('prune retains originals with no other copy unless --yes is given, and a resumed conversation restores its original', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    const { runCaveman } = createCliFixture({ CAVEMAN_HOME: proxy.home, CAVEMAN_LISTEN: new URL(proxy.url).host });
    const original = `${createNoisyLog()}\ud800`;
    const history = createToolExchange(original);
    await (await proxy.post(createAnthropicRequest(history))).text();
    const [conversationHandle] = getAnthropicToolResults(provider.requests[0].json).values().map(findHandle);
    const onlyCopyHandle = findHandle((await runCaveman('compress', createNoisyLog(1))).stdout);
    const status = JSON.parse((await runCaveman('status --json')).stdout);
    assert.partialDeepStrictEqual(status, {
      proxy: { running: true },
      store: { originals: 2 },
      lastDay: { reasons: { shortened: 1 } },
    });

    assert.match(
      (await runCaveman('prune --older-than 0s')).stdout,
      /Deleted 1 original and 1 replacement .* Kept 1 original .*--yes/,
    );
    assert.equal((await runCaveman(`retrieve ${conversationHandle}`)).status, 1);
    assert.equal((await proxy.post(createAnthropicRequest([...history, ...createToolExchange('ok')]))).status, 200);
    assert.equal(JSON.parse((await runCaveman(`retrieve ${conversationHandle} --json`)).stdout).text, original);
    assert.equal((await runCaveman(`retrieve ${conversationHandle}`)).bytes.subarray(-3).toString('hex'), 'eda080');

    assert.equal((await runCaveman(`retrieve ${onlyCopyHandle}`)).stdout, createNoisyLog(1));
    await runCaveman('prune --older-than 0s --yes');
    assert.equal((await runCaveman(`retrieve ${onlyCopyHandle}`)).status, 1);
  });

  async function connectMcpClient(env, ...flags) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [getBinPath('caveman'), 'mcp', ...flags], env }),
    );
    const callTool = (name, args) => client.callTool({ name, arguments: args });
    const callToolForText = async (name, args) => (await callTool(name, args)).content[0].text;
    return {
      callTool,
      callToolForText,
      tools: (await client.listTools()).tools,
      [Symbol.asyncDispose]: () => client.close(),
    };
  }

  test('mcp serves five tools, or only caveman_retrieve', async () => {
    const { env, home } = createCliFixture();
    await using allToolsClient = await connectMcpClient(env);
    await using retrieveOnlyClient = await connectMcpClient(
      createCleanEnv(createTempDirectory()),
      '--only-retrieve',
      '--home',
      home,
    );
    assert.equal(allToolsClient.tools.length, 5);
    assert.deepEqual(
      retrieveOnlyClient.tools.map(({ name }) => name),
      ['caveman_retrieve'],
    );

    const handle = findHandle(
      await allToolsClient.callToolForText('caveman_compress', { text: createNoisyLog(0, 400) }),
    );
    assert.equal(await retrieveOnlyClient.callToolForText('caveman_retrieve', { handle }), createNoisyLog(0, 400));
    assert.match(
      await retrieveOnlyClient.callToolForText('caveman_retrieve', { handle: `handle=${handle}]`, query: 'ledger' }),
      /^201\t/m,
    );
    assert.equal((await retrieveOnlyClient.callTool('caveman_retrieve', { handle: 'ccr_00000000' })).isError, true);
    const toon = await allToolsClient.callToolForText('caveman_toon_encode', { json: '{"a":[1,2]}' });
    assert.deepEqual(JSON.parse(await allToolsClient.callToolForText('caveman_toon_decode', { toon })), { a: [1, 2] });
    assert.equal(JSON.parse(await allToolsClient.callToolForText('caveman_stats', {})).requests, 0);
  });
});
