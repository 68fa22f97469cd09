// A test application that keeps its own history and sends it through the AI SDK middleware.
import { createTestScope } from '../../../test/support/middleware-protocol.ts';
import { createCavemanMiddleware } from '../adapters/ai-sdk.ts';

let jobCount = 0;

export function createChat(
  runtime,
  { scope = createTestScope(), history = [], tools = ['caveman_retrieve'], ...options } = {},
) {
  const middleware = createCavemanMiddleware({ runtime, scope, handlesRetrieve: true, ...options });
  if (history.length === 0)
    history.push({ role: 'user', content: [{ type: 'text', text: 'Why did the payment fail?' }] });

  /** Returns the text of each tool result as the model would receive it. */
  async function sendHistory(params = {}) {
    const { prompt } = await middleware.transformParams({
      params: { prompt: history, tools: tools.map((name) => ({ name })), ...params },
    });
    return prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value);
  }

  function addToolResult(
    value,
    { toolName = 'run', toolCallId = crypto.randomUUID(), input = { job: ++jobCount } } = {},
  ) {
    const output = { type: typeof value === 'string' ? 'text' : 'json', value };
    history.push(
      { role: 'assistant', content: [{ type: 'tool-call', toolCallId, toolName, input }] },
      { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output }] },
    );
  }

  const sendToolResult = (value, call) => {
    addToolResult(value, call);
    return sendHistory();
  };
  return { scope, history, addToolResult, sendHistory, sendToolResult };
}

/**
 * Creates a `fetch` that records request bodies. It fails before sending when `fault` is 'down', and after the response
 * when `fault` is 'lost'.
 */
export function createFaultInjector() {
  const faultInjector = {
    fault: undefined,
    bodies: [],
    async fetch(url, init) {
      if (faultInjector.fault === 'down') throw new TypeError('fetch failed');
      if (init.body) faultInjector.bodies.push(init.body);
      const response = await fetch(url, init);
      if (faultInjector.fault === 'lost' && init.body) throw new TypeError('terminated');
      return response;
    },
  };
  return faultInjector;
}
