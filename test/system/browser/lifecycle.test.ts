import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createCleanEnv, getBinPath, runBin } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { assertAllProcessesExit, listProcesses } from './processes.ts';
import { origin } from './site.ts';

function createUser(extraEnv) {
  const home = createTempDirectory();
  const env = createCleanEnv(home, { TMPDIR: createTempDirectory(), CAVEMAN_BROWSER_IDLE_SECONDS: '120', ...extraEnv });
  return { home, env, browse: (...args) => runBin('caveman', ['browse', ...args], { env }) };
}
const listSessionHosts = (home) => listProcesses(home).filter(({ command }) => command.includes('session-host'));

async function connectMcpClient(env) {
  const client = new Client({ name: 'test', version: '1' });
  const args = [getBinPath('caveman'), 'browse', 'mcp'];
  const transport = new StdioClientTransport({ command: process.execPath, args, env });
  await client.connect(transport);
  return {
    transport,
    listToolNames: async () => (await client.listTools()).tools.map(({ name }) => name.replace('browser_', '')),
    callTool: async (name, input = {}) => (await client.callTool({ name, arguments: input })).content[0].text,
    [Symbol.asyncDispose]: () => client.close(),
  };
}

test('is read-only by default, shares one private browser between calls, and stops all processes on close', async () => {
  const { home, env, browse } = createUser();
  const opened = await Promise.all([browse('open', `${origin}/shop`), browse('open', `${origin}/shop`)]);
  for (const { stdout } of opened) assert.match(stdout, /# Lamps/);
  assert.equal(listSessionHosts(home).length, 1);
  assert.ok(!listProcesses(home).some(({ command }) => command.includes('--remote-debugging-port')));
  const socket = readFileSync(join(home, '.caveman/browser/default.address'), 'utf8');
  for (const path of [dirname(socket), join(home, '.caveman/browser')]) assert.equal(statSync(path).mode & 0o077, 0);

  for (const args of [
    ['click', 'link1'],
    ['type', 'link1', 'x'],
    ['select', 'link1', 'x'],
    ['press', 'Enter'],
    ['eval', '1'],
  ]) {
    const { status, stderr } = await browse(...args);
    assert.equal(status, 1);
    assert.match(stderr, args[0] === 'eval' ? /"eval" permission/ : /"act" permission/);
  }
  assert.match(JSON.parse((await browse('open', 'link1', '--json')).stdout).text, /# First section/);
  assert.match((await browse('snapshot', '--session', 'other')).stderr, /No page is open/);
  for (const _ of [1, 2]) assert.equal((await browse('close')).stdout, 'Closed.\n');
  await assertAllProcessesExit(home);
  assert.deepEqual(
    readdirSync(env.TMPDIR).filter((name) => name.startsWith('caveman')),
    [],
  );
});

test('exits after the idle timeout', async () => {
  const { home, browse } = createUser({ CAVEMAN_BROWSER_IDLE_SECONDS: '1' });
  assert.equal((await browse('open', `${origin}/button`)).stdout, 'button1 "OK"\n');
  await assertAllProcessesExit(home);
});

test('killing the session host or Chrome stops the other, and the next open succeeds', async () => {
  const { home, browse } = createUser();
  for (const processPattern of [/session-host/, /^(?!.*--type=).*--remote-debugging-pipe/s]) {
    assert.match((await browse('open', `${origin}/button`)).stdout, /OK/);
    process.kill(listProcesses(home).find(({ command }) => processPattern.test(command)).pid, 'SIGKILL');
    await assertAllProcessesExit(home);
    assert.match((await browse('snapshot')).stderr, /No page is open/);
  }
});

test('a rejected URL or a missing browser leaves no process running', async () => {
  const { home, browse } = createUser({ CAVEMAN_BROWSER_EXECUTABLE: '/no/such/chrome' });
  assert.match((await browse('open', 'file:///notes.txt')).stderr, /Only http and https/);
  assert.match((await browse('open', origin)).stderr, /no browser at \/no\/such\/chrome/);
  await assertAllProcessesExit(home);
});

test('the MCP server lists only permitted tools, resolves its handles, and stops its browser on exit', async () => {
  const { home, env } = createUser();
  {
    await using readOnlyClient = await connectMcpClient(env);
    await using readWriteClient = await connectMcpClient({ ...env, CAVEMAN_BROWSER_PERMISSIONS: 'read,act' });
    const readToolNames = ['open', 'snapshot', 'scroll', 'back'];
    assert.deepEqual(await readOnlyClient.listToolNames(), [...readToolNames, 'close', 'caveman_retrieve']);
    assert.deepEqual(await readWriteClient.listToolNames(), [
      ...readToolNames,
      'click',
      'type',
      'select',
      'press',
      'close',
      'caveman_retrieve',
    ]);

    const snapshot = await readOnlyClient.callTool('browser_open', { url: `${origin}/table`, query: 'ORD-1007' });
    assert.match(
      await readOnlyClient.callTool('caveman_retrieve', { handle: /ccr_\w+/.exec(snapshot)[0] }),
      /ORD-1200/,
    );
    await readWriteClient.callTool('browser_open', { url: `${origin}/counter` });
    assert.match(await readWriteClient.callTool('browser_click', { ref: 'button1' }), /\+ status: 1/);
    assert.match(await readWriteClient.callTool('browser_click', { ref: 'button9' }), /has no "button9"/);
    process.kill(readWriteClient.transport.pid, 'SIGKILL');
  }
  await assertAllProcessesExit(home);
});
