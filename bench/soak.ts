// Soak test: runs conversations through the proxy (for 20 minutes by default), and prints its memory, file descriptors
// and threads. Some clients disconnect, some streams are truncated, and one response stays idle until the end. Linux
// only.
import { readdirSync, readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { measureFirstByteMs } from './proxy-comparison/mock-provider.ts';
import { createProxyConfigs, startProxyProcess } from './proxy-comparison/proxy-process.ts';
import {
  buildRequestBody,
  generateLog,
  generateTurnJson,
  startSinkProvider,
} from './proxy-comparison/synthetic-traffic.ts';

const [AGENT_COUNT, TURN_COUNT, PAUSE_MS, SAMPLE_COUNT] = [4, 60, 100, 10];
const durationMs = Number(process.argv[2] ?? 20) * 60_000;
const endMs = performance.now() + durationMs;

let idleResponse: ServerResponse | undefined;
using provider = await startSinkProvider((response, session) => {
  if (session === 'silent') idleResponse = response;
  else if (session === 'cut') response.write('{', () => response.destroy());
  else if (session !== 'abandoned') response.end('{}');
});
const [, cavemanConfig] = createProxyConfigs([], []);
if (!cavemanConfig) throw new Error('The proxy list has no caveman-ts entry.');
using proxy = await startProxyProcess(cavemanConfig, provider.url);
const { pid } = await (await fetch(`${proxy.url}/caveman/v1/proof`)).json();
let requestCount = 0;

async function runConversations(): Promise<void> {
  while (performance.now() < endMs) {
    const session = crypto.randomUUID();
    for (let turn = 0, turnsJson = ''; turn < TURN_COUNT && performance.now() < endMs; turn++, await sleep(PAUSE_MS)) {
      const seed = ++requestCount;
      turnsJson += generateTurnJson(seed, seed % 1000 === 0 ? generateLog(seed, 6000) : undefined);
      await measureFirstByteMs(proxy.url, buildRequestBody(turnsJson), session);
    }
    await measureFirstByteMs(proxy.url, buildRequestBody(''), 'cut').catch(() => {});
    const abortedRequestInit = {
      headers: { 'x-claude-code-session-id': 'abandoned' },
      signal: AbortSignal.timeout(PAUSE_MS),
    };
    await fetch(`${proxy.url}/v1/messages`, { method: 'POST', body: '{}', ...abortedRequestInit }).catch(() => {});
  }
}

const idleRequest = measureFirstByteMs(proxy.url, buildRequestBody(''), 'silent');
const conversations = Array.from({ length: AGENT_COUNT }, runConversations);
for (let sample = 1; sample <= SAMPLE_COUNT; sample++) {
  await sleep(durationMs / SAMPLE_COUNT);
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const [kilobytes, threads] = ['VmRSS', 'Threads'].map((name) =>
    Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)?.[1]),
  );
  const minute = ((sample * durationMs) / SAMPLE_COUNT / 60_000).toFixed(1);
  const descriptorCount = readdirSync(`/proc/${pid}/fd`).length;
  console.log(
    `minute ${minute}: ${requestCount} requests, ${Math.round(Number(kilobytes) / 1024)} MB, ${descriptorCount} files and sockets, ${threads} threads`,
  );
}
await Promise.all(conversations);
idleResponse?.end('{}');
console.log(`The silent reply arrived after ${((await idleRequest) / 60_000).toFixed(1)} minutes.`);
