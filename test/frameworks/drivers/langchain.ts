import { ChatAnthropic } from '@langchain/anthropic';
import { Document } from '@langchain/core/documents';
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { MemorySaver } from '@langchain/langgraph';
import { createCavemanDocumentCompressor, createCavemanMiddleware, withCavemanAgent } from 'caveman-ts/langchain';
import { createAgent, modelCallLimitMiddleware } from 'langchain';
import {
  API_KEY,
  collectStream,
  createHistoryCalls,
  deepFreeze,
  MODEL,
  PNG_BASE64,
  TOOL_DESCRIPTION,
  TOOL_PARAMETERS,
} from './shared.ts';

export const createModel = (url, fields) =>
  new ChatAnthropic({ model: MODEL, apiKey: API_KEY, anthropicApiUrl: url, maxRetries: 0, ...fields });
export const createTools = ({ readLogs, name }) => [
  tool(readLogs, { name, description: TOOL_DESCRIPTION, schema: TOOL_PARAMETERS }),
];

export const createMessages = (historyTexts) =>
  deepFreeze([
    new HumanMessage({
      id: 'user',
      content: [
        { type: 'text', text: historyTexts.user },
        { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG_BASE64}` } },
      ],
    }),
    new AIMessage({
      id: 'assistant',
      content: [{ type: 'thinking', thinking: historyTexts.reasoning, signature: 'signed' }],
      tool_calls: createHistoryCalls(historyTexts).map(({ id, name, input }) => ({ id, name, args: input })),
    }),
    ...createHistoryCalls(historyTexts).map(
      ({ id, text, isError }) =>
        new ToolMessage({ id, tool_call_id: id, content: text, status: isError ? 'error' : 'success' }),
    ),
  ]);

/** Derives the scope from each run's `thread_id`, as an agent that serves many conversations does. */
export const withThreadScope = ({ scope, ...rest }) => ({
  ...rest,
  scope: ({ configurable }) => ({ ...scope, session_id: configurable.thread_id }),
});

export async function runGraph(graph, { caveman, historyTexts, stream }) {
  const [input, config] = [
    { messages: createMessages(historyTexts) },
    { configurable: { thread_id: caveman.scope.session_id }, recursionLimit: 100 },
  ];
  await (stream
    ? collectStream(graph.stream(input, { ...config, streamMode: 'messages' }))
    : graph.invoke(input, config));
  const { messages } = (await graph.getState(config)).values;
  return { answer: messages.at(-1).text, stored: messages };
}

const createParams = (job) => ({
  model: createModel(job.url),
  tools: createTools(job),
  systemPrompt: job.historyTexts.system,
  checkpointer: new MemorySaver(),
  middleware: job.maxSteps ? [modelCallLimitMiddleware({ runLimit: job.maxSteps })] : [],
});

export const runJob = (job) =>
  runGraph(createAgent(withCavemanAgent(Object.freeze(createParams(job)), withThreadScope(job.caveman))), job);

export const variants = {
  'the middleware alone': (job) =>
    runGraph(createAgent({ ...createParams(job), middleware: [createCavemanMiddleware(job.caveman)] }), job),
};

export function compressDocuments(options, bodies, query) {
  const documents = deepFreeze(bodies.map(([pageContent, metadata]) => new Document({ pageContent, metadata })));
  return createCavemanDocumentCompressor(options).compressDocuments(documents, query);
}

export const hasStepLimit = true;
