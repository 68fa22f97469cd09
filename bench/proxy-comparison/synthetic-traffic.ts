// Synthetic traffic of any size, for the scale and soak benchmarks.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

const generateLines = (lineCount: number, formatLine: (index: number) => string) =>
  Array.from({ length: lineCount }, (_, index) => formatLine(index)).join('\n');

export const generateLog = (seed: number, lineCount: number): string =>
  generateLines(lineCount, (index) => {
    const time = new Date(Date.UTC(2027, 0, 1, 0, 0, seed + index)).toISOString();
    return `${time} ${index % 997 === 40 ? 'ERROR lease lost on' : 'INFO served'} shard ${(seed * index) % 811} in ${index % 90} ms`;
  });

/** Every fifth file has the same content as an earlier one. */
const generateFileListing = (seed: number) =>
  generateLines(
    60,
    (index) => `${String(index + 1).padStart(6)}\t  const total${index} = sum(items, ${seed % 5 ? seed : 0});`,
  );

/** Returns the JSON of a tool call and its result, with a leading comma for appending to a message array. */
export function generateTurnJson(seed: number, output?: string): string {
  const id = `toolu_${crypto.randomUUID().replaceAll('-', '')}`;
  const isRead = output === undefined && seed % 3 === 0;
  const call = isRead
    ? { name: 'Read', input: { file_path: `src/${seed}.ts` } }
    : { name: 'Bash', input: { command: `make ${seed}` } };
  const content = output ?? (isRead ? generateFileListing(seed) : seed % 3 === 1 ? generateLog(seed, 80) : 'ok');
  const messages = [
    { role: 'assistant', content: [{ type: 'tool_use', id, ...call }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
  ];
  return `,${JSON.stringify(messages).slice(1, -1)}`;
}

export const buildRequestBody = (turnsJson: string): Buffer =>
  Buffer.from(
    `{"model":"claude-sonnet-5","stream":true,"cache_control":{"type":"ephemeral"},"tools":[{"name":"caveman_retrieve"}],` +
      `"messages":[{"role":"user","content":"Why was the lease lost?"}${turnsJson}]}`,
  );

/** Starts a mock provider that discards each request body. */
export async function startSinkProvider(
  respond = (response: ServerResponse, _session: string): unknown => response.end('{}'),
) {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    request.resume().on('end', () => respond(response, String(request.headers['x-claude-code-session-id'])));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, [Symbol.dispose]: () => server.close().closeAllConnections() };
}
