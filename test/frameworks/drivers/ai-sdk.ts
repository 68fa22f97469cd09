import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, jsonSchema, stepCountIs, streamText, ToolLoopAgent, tool, wrapLanguageModel } from 'ai';
import { createCavemanMiddleware, withCaveman } from 'caveman-ts/ai-sdk';
import { API_KEY, createModelMessages, deepFreeze, MODEL, TOOL_DESCRIPTION, TOOL_PARAMETERS } from './shared.ts';

const createProvider = (url) => createAnthropic({ baseURL: `${url}/v1`, apiKey: API_KEY });

const createOptions = ({ url, historyTexts, readLogs, name, maxSteps = 9 }) => ({
  model: createProvider(url)(MODEL),
  instructions: historyTexts.system,
  tools: {
    [name]: tool({ description: TOOL_DESCRIPTION, inputSchema: jsonSchema(TOOL_PARAMETERS), execute: readLogs }),
  },
  stopWhen: stepCountIs(maxSteps),
});

async function collectOutcome(result) {
  const resolved = await result;
  return { answer: await resolved.text, stored: (await resolved.steps).map(({ toolResults }) => toolResults) };
}

export function runJob(job) {
  const options = Object.freeze({ ...createOptions(job), messages: deepFreeze(createModelMessages(job.historyTexts)) });
  return collectOutcome((job.stream ? streamText : generateText)(withCaveman(options, job.caveman)));
}

export const variants = {
  'an agent with the default step limit, whose scope comes from its call options'(job) {
    const { stopWhen, ...settings } = createOptions(job);
    const scope = ({ options }) => options.scope;
    const agent = new ToolLoopAgent(withCaveman(settings, { ...job.caveman, scope }));
    return collectOutcome(
      agent.generate({ messages: createModelMessages(job.historyTexts), options: { scope: job.caveman.scope } }),
    );
  },
  'shared options, whose scope comes from runtimeContext'(job) {
    const options = withCaveman(createOptions(job), { ...job.caveman, scope: ({ runtimeContext }) => runtimeContext });
    return collectOutcome(
      streamText({ ...options, messages: createModelMessages(job.historyTexts), runtimeContext: job.caveman.scope }),
    );
  },
  'an agent with a model id string and activeTools'(job) {
    globalThis.AI_SDK_DEFAULT_PROVIDER = createProvider(job.url);
    const agent = new ToolLoopAgent(
      withCaveman({ ...createOptions(job), model: MODEL, activeTools: ['logs'] }, job.caveman),
    );
    return collectOutcome(agent.generate({ messages: createModelMessages(job.historyTexts) }));
  },
  'a model selected by prepareStep, with options wrapped twice'(job) {
    globalThis.AI_SDK_DEFAULT_PROVIDER = createProvider(job.url);
    const prepareStep = () => ({ model: MODEL, activeTools: ['logs'] });
    const options = { ...createOptions(job), prepareStep, messages: createModelMessages(job.historyTexts) };
    return collectOutcome(generateText(withCaveman(withCaveman(options, job.caveman), job.caveman)));
  },
};

export function runWithoutLoop({ url, caveman, historyTexts }) {
  const model = wrapLanguageModel({ model: createProvider(url)(MODEL), middleware: createCavemanMiddleware(caveman) });
  return generateText({ model, messages: deepFreeze(createModelMessages(historyTexts)) });
}

export function runResponsesJob(job) {
  const model = createOpenAI({ baseURL: `${job.url}/v1`, apiKey: API_KEY }).responses('gpt-5');
  const providerOptions = { openai: { store: job.store } };
  return generateText(withCaveman({ ...createOptions(job), model, prompt: 'Why?', providerOptions }, job.caveman));
}

export const hasStepLimit = true;
