import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { withCavemanAgent, withCavemanSteps } from 'caveman-ts/mastra';
import { z } from 'zod';
import { API_KEY, createModelMessages, deepFreeze, MODEL, TOOL_DESCRIPTION } from './shared.ts';

const CavemanAgent = withCavemanSteps(Agent);

export async function runJob(job, model, callOptions = { maxSteps: job.maxSteps ?? 9 }) {
  const { caveman, url, stream, historyTexts, readLogs, name, defaultOptions } = job;
  const config = Object.freeze({
    id: 'support',
    name: 'support',
    instructions: historyTexts.system,
    model: model ?? createAnthropic({ baseURL: `${url}/v1`, apiKey: API_KEY })(MODEL),
    defaultOptions,
    tools: {
      [name]: createTool({
        id: name,
        description: TOOL_DESCRIPTION,
        inputSchema: z.object({ service: z.string() }),
        execute: readLogs,
      }),
    },
  });
  const agent = new CavemanAgent(withCavemanAgent(config, caveman));
  const result = await agent[stream ? 'stream' : 'generate'](
    deepFreeze(createModelMessages(historyTexts)),
    Object.freeze(callOptions),
  );
  return { answer: await result.text, stored: (await result.response).messages };
}

export const runResponsesJob = (job) =>
  runJob(job, createOpenAI({ baseURL: `${job.url}/v1`, apiKey: API_KEY }).responses('gpt-5'), {
    providerOptions: { openai: { store: job.store } },
  });

export const hasStepLimit = true;

const createStopCondition =
  (stepCount) =>
  ({ steps }) =>
    steps.length >= stepCount;

/** Each value is the expected step limit, and a function that runs a job under it. */
export const stepLimitVariants = {
  "Mastra's default limit": [5, (job) => runJob(job, undefined, {})],
  'maxSteps in defaultOptions': [2, (job) => runJob({ ...job, defaultOptions: { maxSteps: 2 } }, undefined, {})],
  'stopWhen in dynamic defaultOptions': [
    6,
    (job) => runJob({ ...job, defaultOptions: async () => ({ stopWhen: [createStopCondition(6)] }) }, undefined, {}),
  ],
  "a call's maxSteps above that of defaultOptions": [
    3,
    (job) => runJob({ ...job, defaultOptions: { maxSteps: 1 } }, undefined, { maxSteps: 3 }),
  ],
};
