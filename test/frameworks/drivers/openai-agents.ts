import assert from 'node:assert/strict';
import {
  Agent,
  MemorySession,
  OpenAIChatCompletionsModel,
  OpenAIProvider,
  Runner,
  RunState,
  setTracingDisabled,
  tool,
} from '@openai/agents';
import { withCavemanAgent, withCavemanRunner } from 'caveman-ts/openai-agents';
import OpenAI from 'openai';
import { API_KEY, collectStream, createHistoryCalls, deepFreeze, TOOL_DESCRIPTION, TOOL_PARAMETERS } from './shared.ts';

setTracingDisabled(true);

export const hasStepLimit = true;

const createClient = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: API_KEY });

function createInput(historyTexts) {
  const calls = createHistoryCalls(historyTexts);
  return deepFreeze([
    { role: 'user', content: historyTexts.user },
    ...calls.map(({ id, name, input }) => ({
      type: 'function_call',
      callId: id,
      name,
      arguments: JSON.stringify(input),
    })),
    ...calls.map(({ id, name, text, isError }) => ({
      type: 'function_call_result',
      callId: id,
      name,
      status: isError ? 'incomplete' : 'completed',
      output: { type: 'text', text },
    })),
  ]);
}

const createAgent = ({ historyTexts, readLogs, name }, config = {}, toolOptions = {}) =>
  new Agent({
    name: 'support',
    instructions: historyTexts.system,
    model: 'gpt-5',
    modelSettings: { store: false },
    tools: [
      tool({
        name,
        description: TOOL_DESCRIPTION,
        parameters: TOOL_PARAMETERS,
        strict: false,
        execute: readLogs,
        ...toolOptions,
      }),
    ],
    ...config,
  });

/** The scope comes from the run's context, as in a runner that serves many conversations. */
const createRunner = ({ url, caveman }) =>
  withCavemanRunner(new Runner({ modelProvider: new OpenAIProvider({ openAIClient: createClient(url) }) }), {
    ...caveman,
    scope: ({ context }) => context.scope,
  });

export async function runJob(job, agent = createAgent(job)) {
  const session = new MemorySession();
  const options = { context: { scope: job.caveman.scope }, stream: job.stream, maxTurns: job.maxSteps, session };
  try {
    const result = await createRunner(job).run(agent, createInput(job.historyTexts), options);
    if (job.stream) await Promise.all([collectStream(result), result.completed]);
    return { answer: result.finalOutput, stored: await session.getItems() };
  } catch (error) {
    if (error.name !== 'MaxTurnsExceededError') throw error;
    return {};
  }
}

export const runResponsesJob = (job) => runJob(job, createAgent(job, { modelSettings: { store: job.store } }));

/** Hands off to an agent whose tool needs approval, and resumes from its state. */
export async function runHandoffJob(job) {
  const specialist = createAgent(job, { name: 'specialist' }, { needsApproval: true });
  const triage = createAgent(job, { tools: [], handoffs: [specialist] });
  const runner = createRunner(job);
  const interrupted = await runner.run(triage, createInput(job.historyTexts), {
    context: { scope: job.caveman.scope },
  });
  const restoreState = (agent) => RunState.fromString(agent, interrupted.state.toString());
  await assert.rejects(async () => runner.run(triage, await restoreState(triage)), /withCavemanAgent|caveman_retrieve/);
  const state = job.isSerialized ? await restoreState(withCavemanAgent(triage, job.caveman)) : interrupted.state;
  for (const interruption of state.getInterruptions()) state.approve(interruption);
  const result = await runner.run(triage, state);
  return { answer: result.finalOutput, stored: result.state.toString() };
}

export const variants = {
  'a Chat Completions model instance': (job) =>
    runJob(job, createAgent(job, { model: new OpenAIChatCompletionsModel(createClient(job.url), 'gpt-5') })),
};
