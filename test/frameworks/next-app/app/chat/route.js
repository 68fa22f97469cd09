import { createCavemanMiddleware } from 'caveman-ts/ai-sdk';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';

const runtime = createMiddlewareRuntime({ deadlineMs: 60_000 });
/** Long enough for a worker thread, where there is one. */
const log = Array.from({ length: 6000 }, (_, line) => `INFO payments: served request ${line} in 20 ms`).join('\n');

export async function GET() {
  const scope = { namespace: 'next', session_id: crypto.randomUUID() };
  const call = { toolCallId: '1', toolName: 'logs' };
  const prompt = [
    { role: 'assistant', content: [{ type: 'tool-call', ...call, input: {} }] },
    { role: 'tool', content: [{ type: 'tool-result', ...call, output: { type: 'text', value: log } }] },
  ];
  const middleware = createCavemanMiddleware({ runtime, scope, handlesRetrieve: true });
  const params = await middleware.transformParams({ params: { prompt, tools: [{ name: 'caveman_retrieve' }] } });
  const original = await runtime.retrieve(scope, { handle: params.prompt[1].content[0].output.value }).catch(String);
  return Response.json({ status: runtime.lastReport.status, isOriginalRetrieved: original === log });
}
