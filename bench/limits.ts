// Measures the proxy's peak memory under concurrent large bodies, the latency of small requests meanwhile, and the time
// to answer a body that exceeds a limit. Linux only. Run `npm run build` first. An argument selects scenarios by name.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { zstdCompressSync } from 'node:zlib';
import { WebSocket, WebSocketServer } from 'ws';
import { computeMedian } from './proxy-comparison/median.ts';

const [BODY_COUNT, BODY_BYTES, RESULT_BYTES] = [12, 52e6, 100_000];
const SMALL_REQUEST_INTERVAL_MS = 50;
const ZSTD_HEADERS = { 'content-encoding': 'zstd' };

const importFixture = (path: string) => import(new URL(path, import.meta.url).href);
const { createAllProvidersEnv } = await importFixture('../src/server/providers/providers.fixture.ts');
const { createNoisyLog, RETRIEVE_TOOL } = await importFixture('../test/support/conversation.ts');
const { spawnProxy } = await importFixture('../test/support/spawn-proxy.ts');

/** Requests with `x-hold` are answered only when `BODY_COUNT` of them have arrived, as by a model that thinks long. */
const pendingReplies: (() => void)[] = [];
function holdReply(sendReply: () => void): void {
  if (pendingReplies.push(sendReply) === BODY_COUNT) for (const send of pendingReplies.splice(0)) send();
}
await using provider = http.createServer((request, response) =>
  request
    .resume()
    .on('end', () => (request.headers['x-hold'] ? holdReply(() => response.end('{}')) : response.end('{}'))),
);
new WebSocketServer({ server: provider }).on('connection', (socket) =>
  socket.on('message', () => holdReply(() => socket.send('{"type":"response.completed"}'))),
);
await once(provider.listen(0, '127.0.0.1'), 'listening');
const host = `127.0.0.1:${(provider.address() as AddressInfo).port}`;

async function postBody(url: string, chunks: Buffer[], headers: http.OutgoingHttpHeaders = {}): Promise<number> {
  const contentLength = chunks.reduce((byteCount, { length }) => byteCount + length, 0);
  const request = http.request(url, {
    method: 'POST',
    headers: { authorization: 'Bearer made-up', 'content-length': contentLength, ...headers },
  });
  Readable.from(chunks).pipe(request.on('error', () => {}));
  const [response] = await once(request, 'response');
  await text(response);
  return response.statusCode;
}

/** Returns the highest status. */
async function postOverHttp2(baseUrl: string, bodies: Buffer[][]): Promise<number> {
  const session = http2.connect(baseUrl);
  async function postStream(chunks: Buffer[]): Promise<number> {
    const stream = session.request({ ':method': 'POST', ':path': '/v1/responses', authorization: 'Bearer made-up' });
    const [headers] = await once(Readable.from(chunks).pipe(stream), 'response');
    await text(stream);
    return headers[':status'];
  }
  const statuses = await Promise.all(bodies.map(postStream));
  session.close();
  return Math.max(...statuses);
}

async function sendMessage(url: string, chunks: Buffer[]): Promise<number> {
  const socket = new WebSocket(url, { headers: { authorization: 'Bearer made-up' }, perMessageDeflate: false });
  await once(socket, 'open');
  socket.send(Buffer.concat(chunks), { binary: false });
  await once(socket, 'message');
  socket.close();
  return 200;
}

/** Returns a Responses request whose `resultCount` tool results total `BODY_BYTES`. The last one is new. */
function createLargeBody(index: number, resultCount = BODY_BYTES / RESULT_BYTES): Buffer[] {
  const output = Buffer.from(JSON.stringify(createNoisyLog(index, 2000).slice(0, RESULT_BYTES)).slice(1, -1));
  const outputChunks: Buffer[] = Array(Math.floor(BODY_BYTES / resultCount / RESULT_BYTES)).fill(output);
  const envelope = { type: 'response.create', model: 'gpt-5', tools: [{ type: 'function', name: RETRIEVE_TOOL }] };
  const turns = Array.from({ length: resultCount }, (_, turnIndex) => {
    const id = `"call_id":"call_${crypto.randomUUID().replaceAll('-', '')}"`;
    const call = `{"type":"function_call",${id},"name":"shell","arguments":"{\\"command\\":\\"./run ${turnIndex}\\"}"}`;
    return [
      Buffer.from(`,${call},{"type":"function_call_output",${id},"output":"`),
      ...outputChunks,
      Buffer.from('"}'),
    ];
  });
  const head = `${JSON.stringify(envelope).slice(0, -1)},"input":[{"role":"user","content":"Task ${index}"}`;
  return [Buffer.from(head), ...turns.flat(), Buffer.from(']}')];
}

type Send = (baseUrl: string) => Promise<number>;
const createSenders = (createSender: (index: number) => Send) =>
  Array.from({ length: BODY_COUNT }, (_, index) => createSender(index));
const createPost =
  (chunks: Buffer[], headers?: http.OutgoingHttpHeaders, path = '/v1/responses'): Send =>
  (baseUrl) =>
    postBody(baseUrl + path, chunks, headers);
const encodeZstd = (body: Buffer | string) => [zstdCompressSync(body)];
const createEncodedPost = (body: string) => [createPost(encodeZstd(body), ZSTD_HEADERS, '/v1/messages')];
const repeatValue = (json: string, count: number) => `${json},`.repeat(count).slice(0, -1);
const HOLD = { 'x-hold': '1' };

const SCENARIOS: Record<string, () => Send[]> = {
  '12 x 52 MB': () => createSenders((index) => createPost(createLargeBody(index))),
  '12 x 52 MB, replies held': () => createSenders((index) => createPost(createLargeBody(index), HOLD)),
  '12 x 52 MB in one new result': () => createSenders((index) => createPost(createLargeBody(index, 1), HOLD)),
  '12 x 52 MB in four results': () => createSenders((index) => createPost(createLargeBody(index, 4))),
  '12 x 52 MB, zstd': () =>
    createSenders((index) =>
      createPost(encodeZstd(Buffer.concat(createLargeBody(index))), { ...HOLD, ...ZSTD_HEADERS }),
    ),
  '12 x 52 MB, WebSocket': () =>
    createSenders((index) => {
      const chunks = createLargeBody(index);
      return (baseUrl) => sendMessage(`${baseUrl}/v1/responses`, chunks);
    }),
  '12 x 52 MB, one HTTP/2 connection': () => {
    const bodies = Array.from({ length: BODY_COUNT }, (_, index) => createLargeBody(index));
    return [(baseUrl) => postOverHttp2(baseUrl, bodies)];
  },
  '1 GB file upload': () => [createPost(Array(1000).fill(Buffer.alloc(1e6)), {}, '/openai/v1/files')],
  '20 million messages, zstd': () => createEncodedPost(`{"messages":[${repeatValue('{}', 20e6)}]}`),
  '20 million blocks, zstd': () => createEncodedPost(`{"messages":[{"content":[${repeatValue('{}', 20e6)}]}]}`),
  '30 million levels, zstd': () => createEncodedPost(`{"tools":${'['.repeat(30e6)}${']'.repeat(30e6)}}`),
  '200 MB decoded, zstd': () => createEncodedPost(`{"system":"${'a'.repeat(200e6)}"}`),
  '70 MB': () => [createPost([Buffer.alloc(70e6)])],
  '100,000 messages, the limit': () => {
    const createTurn = (_: unknown, index: number) => [
      { role: 'assistant', content: [{ type: 'tool_use', id: `toolu_${index}`, name: 'Bash' }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: `toolu_${index}`, content: 'ok '.repeat(100) }] },
    ];
    return createEncodedPost(JSON.stringify({ messages: Array.from({ length: 50_000 }, createTurn).flat() }));
  },
  '100,000 parallel calls': () => {
    const ids = Array.from({ length: 100_000 }, (_, index) => `toolu_${index}`);
    const calls = ids.map((id) => ({ type: 'tool_use', id, name: 'Bash' }));
    const results = ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content: 'ok '.repeat(100) }));
    const messages = [
      { role: 'assistant', content: calls },
      { role: 'user', content: results },
    ];
    return createEncodedPost(JSON.stringify({ messages }));
  },
};

async function measureScenario(senders: Send[]) {
  await using proxy = await spawnProxy(createAllProvidersEnv({ host, url: `http://${host}` }));
  const sendSmallRequest = createPost([Buffer.from('{"model":"gpt-5","input":"Hello"}')]);
  await sendSmallRequest(proxy.url);
  const smallLatencies: number[] = [];
  const startMs = performance.now();
  let durationMs = 0;
  const statuses = Promise.all(senders.map((send) => send(proxy.url))).finally(() => {
    durationMs = performance.now() - startMs;
  });
  while (durationMs === 0) {
    const requestStartMs = performance.now();
    if ((await sendSmallRequest(proxy.url)) !== 200) throw new Error('A small request failed.');
    smallLatencies.push(performance.now() - requestStartMs);
    await sleep(SMALL_REQUEST_INTERVAL_MS);
  }
  const [, peakKilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${proxy.child.pid}/status`, 'utf8')) ?? [];
  return {
    status: [...new Set(await statuses)].join(),
    seconds: Number((durationMs / 1000).toFixed(2)),
    'peak MB': Math.round((Number(peakKilobytes) * 1024) / 1e6),
    'small: median ms': Math.round(computeMedian(smallLatencies)),
    'small: max ms': Math.round(Math.max(...smallLatencies)),
  };
}

const rows: Record<string, object> = {};
for (const [name, createScenario] of Object.entries(SCENARIOS)) {
  if (name.includes(process.argv[2] ?? '')) rows[name] = await measureScenario(createScenario());
}
console.table(rows);
