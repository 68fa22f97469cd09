// Runs in a mount namespace in which the directory in the first argument is a small tmpfs. Exits 1 on a failed assertion.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { appendFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { createAnthropicRequest, createNoisyLog, createToolExchange, findHandle } from '../../support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const disk = process.argv[2];
await using provider = await startMockAnthropic();
const env = createCleanEnv(createTempDirectory(), createProxyEnv(provider, { CAVEMAN_HOME: join(disk, 'home') }));

const getFreeBytes = () => statfsSync(disk).bavail * statfsSync(disk).bsize;
const fillDisk = (remainingBytes = 0) =>
  appendFileSync(join(disk, 'filler'), Buffer.alloc(getFreeBytes() - remainingBytes));
const createOutput = (seed) => createNoisyLog(seed, 1000).replaceAll(' ms', () => ` ms ${randomBytes(24).toHex()}`);

async function runCaveman(...args) {
  const { status, stdout, stderr } = await runBin('caveman', args, { env });
  assert.equal(status, 0, stderr);
  return stdout;
}

/** Resolves to the last result as the provider received it. The mock answers 400 to a changed history. */
async function sendHistory(proxy, history) {
  assert.equal((await proxy.post(createAnthropicRequest(history))).status, 200);
  return [...getAnthropicToolResults(provider.requests.at(-1).json).values()].at(-1);
}

// Another program fills the disk after a clean stop.
const [original, history] = [createOutput(0), []];
history.push(...createToolExchange(original));
let handle;
{
  await using proxy = await spawnProxy(env);
  handle = findHandle(await sendHistory(proxy, history));
  for (let seed = 1; seed < 12; seed++) await sendHistory(proxy, createToolExchange(createOutput(seed)));
  await proxy.kill('SIGTERM');
}
fillDisk();
assert.equal(await runCaveman('retrieve', handle), original);
assert.match(await runCaveman('status'), /12 originals.*disk of .* is full/s);
await using proxy = await spawnProxy(env);
assert.equal(await sendHistory(proxy, [...history, ...createToolExchange(createNoisyLog(20))]), createNoisyLog(20));
assert.match(await runCaveman('prune', '--older-than', '0s'), /Deleted 12 originals and 12 replacements/);

// The store's own writes fill it, under a live proxy, so that the log cannot be checkpointed.
assert.ok(findHandle(await sendHistory(proxy, createToolExchange(createOutput(21)))));
rmSync(join(disk, 'filler'));
fillDisk(4 * 2 ** 20);
let seed = 30;
while (findHandle(await sendHistory(proxy, createToolExchange(createOutput(seed))))) seed++;
fillDisk();
assert.match(await runCaveman('prune', '--older-than', '0s'), new RegExp(`Deleted ${seed - 29} originals`));
assert.ok(getFreeBytes() > 2 ** 20);
assert.ok(findHandle(await sendHistory(proxy, createToolExchange(createOutput(0)))));
