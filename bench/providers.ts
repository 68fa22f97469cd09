// Measures the latency that the proxy adds to the same conversation in each provider API format, against a mock
// provider on loopback. Run `npm run build` first. Formats are interleaved, so that machine load affects them equally.

import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { zstdCompressSync } from 'node:zlib';
import { computeMedian } from './proxy-comparison/median.ts';

const [SESSION_COUNT, TURN_COUNT] = [4, 40];
const [LONG_HISTORY_TURN_COUNT, LONG_MEASURED_TURN_COUNT] = [2000, 9];

interface Variant {
  path: string;
  request(transcript: object[], tools: string[]): object;
  headers?: Record<string, string>;
  encode?(body: Buffer): Buffer;
}

const importFixture = (path: string) => import(new URL(path, import.meta.url).href);
const { API_FORMAT_FIXTURES } = await importFixture('../src/provider-api/api-formats.fixture.ts');
const { createAllProvidersEnv, createCall, createTurn } = await importFixture(
  '../src/server/providers/providers.fixture.ts',
);
const { createNoisyLog, createSourceFile, RETRIEVE_TOOL } = await importFixture('../test/support/conversation.ts');
const { startServer } = await importFixture('../test/support/start-server.ts');
const { spawnProxy } = await importFixture('../test/support/spawn-proxy.ts');

const variants: Record<string, Variant> = {
  ...API_FORMAT_FIXTURES,
  'codex, zstd': { ...API_FORMAT_FIXTURES.codex, headers: { 'content-encoding': 'zstd' }, encode: zstdCompressSync },
  'invoke, SigV4': { ...API_FORMAT_FIXTURES.claude, path: '/model/m/invoke', headers: { authorization: '' } },
  'claude, breakpoints added': { ...API_FORMAT_FIXTURES.claude, path: '/model/claude-sonnet-5/invoke' },
};

await using provider = await startServer((_: unknown, response: http.ServerResponse) => response.end('{}'));
const awsEnv = { AWS_ACCESS_KEY_ID: 'ASIAMADEUP', AWS_SECRET_ACCESS_KEY: 'made-up' };
await using proxy = await spawnProxy({ ...createAllProvidersEnv(provider), ...awsEnv });

function measurePost(url: string, body: Buffer, headers: Record<string, string>): Promise<number> {
  const startMs = performance.now();
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: 'POST', headers }, async (response) => {
      const elapsedMs = performance.now() - startMs;
      const text = await buffer(response);
      if (response.statusCode === 200) resolve(elapsedMs);
      else reject(new Error(String(text)));
    });
    request.on('error', reject).end(body);
  });
}

let seed = 0;
function generateTurn() {
  seed++;
  const readCall = { name: 'Read', input: { file_path: `file${seed}.ts` } };
  return createTurn(
    seed % 2 ? createCall(createNoisyLog(seed, 60)) : createCall(createSourceFile(`field${seed}x`, 30), readCall),
  );
}

/**
 * Returns the median added latency of each variant, in milliseconds, over `turnCount` turns that follow
 * `historyTurnCount` earlier turns.
 */
async function measureAddedLatency(
  sessionCount: number,
  historyTurnCount: number,
  turnCount: number,
): Promise<Map<string, number>> {
  const latencies = new Map<string, number[]>();
  for (let session = 0; session < sessionCount; session++) {
    for (const [name, { path, request, headers, encode = (body: Buffer) => body }] of Object.entries(variants)) {
      const transcript = [{ user: `Task ${seed}` }, ...Array.from({ length: historyTurnCount }, generateTurn)];
      const requestHeaders = { authorization: 'Bearer made-up', ...headers };
      for (let turnIndex = 0; turnIndex < turnCount; turnIndex++) {
        transcript.push(generateTurn());
        const body = encode(Buffer.from(JSON.stringify(request(transcript, ['Bash', 'Read', RETRIEVE_TOOL]))));
        const directMs = await measurePost(provider.url + path, body, requestHeaders);
        latencies.getOrInsert(name, []).push((await measurePost(proxy.url + path, body, requestHeaders)) - directMs);
      }
    }
  }
  return new Map([...latencies].map(([name, durations]) => [name, Number(computeMedian(durations).toPrecision(2))]));
}

const typicalLatencies = await measureAddedLatency(SESSION_COUNT, 0, TURN_COUNT);
const longHistoryLatencies = await measureAddedLatency(1, LONG_HISTORY_TURN_COUNT, LONG_MEASURED_TURN_COUNT);
console.table(
  [...typicalLatencies].map(([name, ms]) => ({
    name,
    [`up to ${TURN_COUNT} turns`]: ms,
    [`${LONG_HISTORY_TURN_COUNT} turns`]: longHistoryLatencies.get(name),
  })),
);
