import { SystemMessage } from '@langchain/core/messages';
import { MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { withCavemanGraph } from 'caveman-ts/langchain';
import { createMessages, createModel, createTools, runGraph, withThreadScope } from './langchain.ts';

export function runJob(job, chatModel = createModel(job.url)) {
  const { model, tools } = withCavemanGraph(
    { model: chatModel, tools: createTools(job) },
    withThreadScope(job.caveman),
  );
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({
      messages: [await model.invoke([new SystemMessage(job.historyTexts.system), ...messages])],
    }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model');
  return runGraph(graph.compile({ checkpointer: new MemorySaver() }), job);
}

export const variants = {
  'a failing model with a fallback that retries'(job) {
    const failingModel = createModel(job.url, {
      clientOptions: { fetch: async () => new Response('{}', { status: 400 }) },
    });
    return runJob(job, failingModel.withFallbacks([createModel(job.url).withRetry()]));
  },
};

export const runWithoutLoop = ({ url, caveman, historyTexts }) =>
  withCavemanGraph({ model: createModel(url) }, caveman).model.invoke(createMessages(historyTexts));
