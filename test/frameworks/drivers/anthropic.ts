import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { withCavemanAnthropic } from 'caveman-ts/anthropic';
import { API_KEY, createAnthropicMessages, deepFreeze, MODEL, TOOL_DESCRIPTION, TOOL_PARAMETERS } from './shared.ts';

const createClient = ({ url, caveman }) =>
  withCavemanAnthropic(new Anthropic({ baseURL: url, apiKey: API_KEY }), caveman);
const createParams = (historyTexts) =>
  deepFreeze({
    model: MODEL,
    max_tokens: 1000,
    system: historyTexts.system,
    messages: createAnthropicMessages(historyTexts),
  });

export async function runJob(job, extra = {}) {
  const tools = Object.freeze([
    betaTool({ name: job.name, description: TOOL_DESCRIPTION, inputSchema: TOOL_PARAMETERS, run: job.readLogs }),
  ]);
  const runner = createClient(job).beta.messages.toolRunner({
    ...createParams(job.historyTexts),
    tools,
    stream: job.stream,
    max_iterations: job.maxSteps,
    ...extra,
  });
  const { content } = await runner.runUntilDone();
  return { answer: content[0].text, stored: runner.params.messages };
}

export const variants = { 'with no thread': (job) => runJob(job, { thread: false }) };

export const runWithoutLoop = (job) => createClient(job).messages.stream(createParams(job.historyTexts)).finalMessage();

export const hasStepLimit = true;
