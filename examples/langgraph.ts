import { ChatAnthropic } from '@langchain/anthropic';
import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { withCavemanGraph } from 'caveman-ts/langchain';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
import { z } from 'zod';
import { demo, question, readLogs, scope } from './support/demo.ts';

const runtime = createMiddlewareRuntime({ onReport: (report) => console.log(report.status, report.reason) });
const logs = tool(({ service }) => readLogs(service), { name: 'logs', schema: z.object({ service: z.string() }) });
const chat = new ChatAnthropic({ model: 'claude-sonnet-4-6', apiKey: demo.apiKey, anthropicApiUrl: demo.baseURL });

// One graph serves many conversations, so the scope is derived from each run's `thread_id`.
const { model, tools } = withCavemanGraph(
  { model: chat, tools: [logs] },
  { runtime, scope: ({ configurable }) => ({ namespace: 'examples', session_id: configurable?.thread_id ?? '' }) },
);
const graph = new StateGraph(MessagesAnnotation)
  .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode('tools', new ToolNode(tools))
  .addEdge(START, 'model')
  .addConditionalEdges('model', toolsCondition)
  .addEdge('tools', 'model')
  .compile();

const config = { configurable: { thread_id: scope.session_id } };
const { messages } = await graph.invoke({ messages: [{ role: 'user', content: question }] }, config);
console.log(messages.at(-1)?.text);
await runtime.close();
