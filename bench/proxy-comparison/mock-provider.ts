// A mock Anthropic provider on loopback, and the client that times requests to it.
import { once } from 'node:events';
import { Agent, createServer, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { Usage } from '../../src/types/usage.ts';
import { UserError } from '../../src/util/user-error.ts';
import { type Block, MODEL, type ModelRequest } from './messages.ts';

const DEFAULT_REPLY: Block[] = [{ type: 'text', text: 'Done.' }];

const { createStreamEvents }: { createStreamEvents(message: object): { type: string }[] } = await import(
  new URL('../../test/support/mock-anthropic.ts', import.meta.url).href
);

const agent = new Agent({ keepAlive: true });

/**
 * Posts `body` and, once the response has ended, resolves to the time to the first byte of its body, in milliseconds.
 * `nowMs` sets the clock of a Node proxy.
 */
export async function measureFirstByteMs(
  url: string,
  body: Buffer,
  sessionId: string,
  nowMs?: number,
): Promise<number> {
  const headers = {
    'content-type': 'application/json',
    'anthropic-version': '2023-06-01',
    'x-api-key': 'sk-ant-api03-made-up',
    'x-claude-code-session-id': sessionId,
    ...(nowMs && { 'x-bench-time': nowMs }),
  };
  const startMs = performance.now();
  const [response] = await once(send(`${url}/v1/messages`, { method: 'POST', headers, agent }).end(body), 'response');
  let [firstByteMs, text] = [0, ''];
  for await (const chunk of response) {
    firstByteMs ||= performance.now() - startMs;
    text ||= String(chunk);
  }
  if (response.statusCode !== 200)
    throw new UserError(`A proxy returned HTTP ${response.statusCode}: ${text.slice(0, 300)}`);
  return firstByteMs;
}

interface Exchange {
  sessionId: string;
  reply?: Block[];
  nowMs?: number;
  /** Returns the usage to report for the request that arrives from the proxy. Some proxies adapt to it. */
  computeUsage?(upstreamRequest: ModelRequest): Usage;
}

export interface MockProvider extends Disposable {
  url: string;
  /**
   * Sends `request` directly and then through `proxyUrl`. Resolves to the request that the provider received from the
   * proxy, and the added latency.
   */
  compareRequest(
    proxyUrl: string,
    request: ModelRequest,
    exchange: Exchange,
  ): Promise<{ upstreamRequest: ModelRequest; addedMs: number }>;
}

const formatUsage = ({
  inputTokens = 1,
  cacheReadTokens = 0,
  cacheWriteTokens = 0,
  cacheWrite1hTokens = 0,
}: Usage) => ({
  input_tokens: inputTokens,
  cache_read_input_tokens: cacheReadTokens,
  cache_creation_input_tokens: cacheWriteTokens,
  cache_creation: {
    ephemeral_5m_input_tokens: cacheWriteTokens - cacheWrite1hTokens,
    ephemeral_1h_input_tokens: cacheWrite1hTokens,
  },
  output_tokens: 1,
});

export async function startMockProvider(): Promise<MockProvider> {
  let content = DEFAULT_REPLY;
  let inspectBody: ((body: Buffer) => Usage) | undefined;
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body || !/\/messages(?:\?|$)/.test(request.url ?? '')) return void response.writeHead(404).end();
    const usage = formatUsage(inspectBody?.(body) ?? {});
    const stop_reason = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
    const message = {
      id: 'msg_bench',
      type: 'message',
      role: 'assistant',
      model: MODEL,
      content,
      stop_reason,
      usage,
    };
    if (!body.includes('"stream":true') && !body.includes('"stream": true')) {
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(message));
    }
    const events = createStreamEvents(message).map(
      (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    async compareRequest(proxyUrl, request, { sessionId, reply = DEFAULT_REPLY, nowMs, computeUsage }) {
      [content, inspectBody] = [reply, undefined];
      const body = Buffer.from(JSON.stringify(request));
      const directMs = await measureFirstByteMs(url, body, sessionId);
      let [upstreamRequest, inspectionMs] = [request, 0];
      inspectBody = (upstreamBody) => {
        const startMs = performance.now();
        upstreamRequest = JSON.parse(upstreamBody.toString());
        const usage = computeUsage?.(upstreamRequest) ?? {};
        inspectionMs += performance.now() - startMs;
        return usage;
      };
      const proxiedMs = await measureFirstByteMs(proxyUrl, body, sessionId, nowMs);
      return { upstreamRequest, addedMs: proxiedMs - inspectionMs - directMs };
    },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
