import { Agent, FunctionTool, Message } from '@strands-agents/sdk';
import { AnthropicModel } from '@strands-agents/sdk/models/anthropic';
import { withCavemanAgent } from 'caveman-ts/strands';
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

const createMessages = (historyTexts) =>
  [
    {
      role: 'user',
      content: [
        { text: historyTexts.user },
        { image: { format: 'png', source: { bytes: Uint8Array.fromBase64(PNG_BASE64) } } },
      ],
    },
    {
      role: 'assistant',
      content: [
        { reasoning: { text: historyTexts.reasoning, signature: 'signed' } },
        ...createHistoryCalls(historyTexts).map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } })),
      ],
    },
    {
      role: 'user',
      content: createHistoryCalls(historyTexts).map(({ id, text, isError }) => ({
        toolResult: { toolUseId: id, status: isError ? 'error' : 'success', content: [{ text }] },
      })),
    },
  ].map((data) => deepFreeze(Message.fromMessageData(data)));

export async function runJob({ caveman, url, stream, historyTexts, readLogs, name, maxSteps }) {
  const config = Object.freeze({
    model: new AnthropicModel({ modelId: MODEL, maxTokens: 1000, apiKey: API_KEY, clientConfig: { baseURL: url } }),
    systemPrompt: historyTexts.system,
    tools: [
      new FunctionTool({ name, description: TOOL_DESCRIPTION, inputSchema: TOOL_PARAMETERS, callback: readLogs }),
    ],
    printer: false,
  });
  const agent = new Agent(withCavemanAgent(config, caveman));
  const options = { limits: { turns: maxSteps } };
  await (stream
    ? collectStream(agent.stream(createMessages(historyTexts), options))
    : agent.invoke(createMessages(historyTexts), options));
  return { answer: agent.messages.at(-1).content[0].text, stored: agent.messages };
}

export const hasStepLimit = true;
