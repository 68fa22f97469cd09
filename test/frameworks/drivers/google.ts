import { GoogleGenAI } from '@google/genai';
import { withCavemanGoogle } from 'caveman-ts/google';
import {
  API_KEY,
  collectStream,
  createHistoryCalls,
  deepFreeze,
  PNG_BASE64,
  TOOL_DESCRIPTION,
  TOOL_PARAMETERS,
} from './shared.ts';

const model = 'gemini-3-pro';
const createClient = ({ url, caveman }) =>
  withCavemanGoogle(new GoogleGenAI({ apiKey: API_KEY, httpOptions: { baseUrl: url } }), caveman);

const createContents = (historyTexts) =>
  deepFreeze([
    { role: 'user', parts: [{ text: historyTexts.user }, { inlineData: { mimeType: 'image/png', data: PNG_BASE64 } }] },
    {
      role: 'model',
      parts: [
        { text: historyTexts.reasoning, thought: true },
        ...createHistoryCalls(historyTexts).map(({ name, input }) => ({ functionCall: { name, args: input } })),
      ],
    },
    {
      role: 'user',
      parts: createHistoryCalls(historyTexts).map(({ name, text, isError }) => ({
        functionResponse: { name, response: { [isError ? 'error' : 'output']: text } },
      })),
    },
  ]);

function createConfig({ historyTexts, readLogs, name: toolName, maxSteps, stream }) {
  // Like many application tools, it handles every call that it receives without checking the name.
  const handleCall = async ({ id, name, args }) => ({
    functionResponse: { id, name, response: { output: await readLogs(args) } },
  });
  const tool = {
    tool: async () => ({
      functionDeclarations: [{ name: toolName, description: TOOL_DESCRIPTION, parametersJsonSchema: TOOL_PARAMETERS }],
    }),
    callTool: (calls) => Promise.all(calls.map(handleCall)),
  };
  // A streamed loop makes one model call more than its limit.
  const automaticFunctionCalling = maxSteps && { maximumRemoteCalls: stream ? maxSteps - 1 : maxSteps };
  return { systemInstruction: historyTexts.system, tools: Object.freeze([tool]), automaticFunctionCalling };
}

export async function runJob(job) {
  const { models } = createClient(job);
  const params = { model, contents: createContents(job.historyTexts), config: createConfig(job) };
  if (job.stream) {
    const chunks = await collectStream(models.generateContentStream(params));
    return { answer: chunks.at(-1).text, stored: chunks };
  }
  const { text, automaticFunctionCallingHistory } = await models.generateContent(params);
  return { answer: text, stored: automaticFunctionCallingHistory };
}

export const variants = {
  async 'a chat'(job) {
    const contents = createContents(job.historyTexts);
    const chat = createClient(job).chats.create({ model, history: contents.slice(0, -1), config: createConfig(job) });
    const { text } = await chat.sendMessage({ message: contents.at(-1).parts });
    return { answer: text, stored: chat.getHistory() };
  },
};

export const runWithoutLoop = (job) =>
  createClient(job).models.generateContent({ model, contents: createContents(job.historyTexts) });

export const hasStepLimit = true;
