import { withCavemanOpenAI } from 'caveman-ts/openai';
import OpenAI, { AzureOpenAI } from 'openai';
import { API_KEY, createHistoryCalls, deepFreeze, PNG_BASE64, TOOL_DESCRIPTION, TOOL_PARAMETERS } from './shared.ts';

const model = 'gpt-5';
/** OpenAI has no error flag on tool results. */
const getSuccessfulCalls = (historyTexts) => createHistoryCalls(historyTexts).filter(({ isError }) => !isError);
const createClient = ({ url, caveman }, extra) =>
  withCavemanOpenAI(new OpenAI({ baseURL: `${url}/v1`, apiKey: API_KEY }), { ...caveman, fetch, ...extra });

const createMessages = (historyTexts) =>
  deepFreeze([
    { role: 'system', content: historyTexts.system },
    {
      role: 'user',
      content: [
        { type: 'text', text: historyTexts.user },
        { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG_BASE64}` } },
      ],
    },
    {
      role: 'assistant',
      content: historyTexts.reasoning,
      tool_calls: getSuccessfulCalls(historyTexts).map(({ id, name, input }) => ({
        id,
        type: 'function',
        function: { name, arguments: JSON.stringify(input) },
      })),
    },
    ...getSuccessfulCalls(historyTexts).map(({ id, text }) => ({ role: 'tool', tool_call_id: id, content: text })),
  ]);

const createResponsesInput = (historyTexts) => [
  { role: 'user', content: historyTexts.user },
  ...getSuccessfulCalls(historyTexts).map(({ id, name, input }) => ({
    type: 'function_call',
    call_id: id,
    name,
    arguments: JSON.stringify(input),
  })),
  ...getSuccessfulCalls(historyTexts).map(({ id, text }) => ({
    type: 'function_call_output',
    call_id: id,
    output: text,
  })),
];

export async function runJob(job, client = createClient(job)) {
  const logsFunction = {
    name: job.name,
    description: TOOL_DESCRIPTION,
    parameters: TOOL_PARAMETERS,
    parse: JSON.parse,
    function: job.readLogs,
  };
  const tools = Object.freeze([{ type: 'function', function: logsFunction }]);
  const runner = client.chat.completions.runTools(
    {
      model,
      messages: createMessages(job.historyTexts),
      tools,
      stream: job.stream,
    },
    { maxChatCompletions: job.maxSteps },
  );
  return { answer: await runner.finalContent(), stored: runner.messages };
}

export const variants = {
  Azure: (job) => {
    const azure = new AzureOpenAI({ endpoint: job.url, apiKey: API_KEY, apiVersion: '2026-01-01', deployment: model });
    return runJob(job, withCavemanOpenAI(azure, job.caveman));
  },
  'a client with other options': (job) => runJob(job, createClient(job).withOptions({ maxRetries: 1 })),
  async "Responses in the application's own tool loop"(job) {
    const client = createClient(job, { handlesRetrieve: true });
    const { execute, ...retrieve } = job.caveman.runtime.retrieveTool(job.caveman.scope);
    const tools = [{ name: 'logs', parameters: TOOL_PARAMETERS }, retrieve].map((tool) => ({
      type: 'function',
      ...tool,
    }));
    for (const input = createResponsesInput(job.historyTexts); ;) {
      const { output } = await client.responses.create({ model, input: deepFreeze([...input]), tools, store: false });
      const [item] = output;
      if (item.type === 'message') return { answer: item.content[0].text, stored: input };
      const text =
        item.name === 'logs' ? await job.readLogs(JSON.parse(item.arguments)) : (await execute(item.arguments)).text;
      input.push(item, { type: 'function_call_output', call_id: item.call_id, output: text });
    }
  },
};

export const runWithoutLoop = (job) =>
  createClient(job)
    .chat.completions.create({ model, messages: createMessages(job.historyTexts) })
    .withResponse();

export async function continueStoredResponse(job) {
  const { responses } = createClient(job);
  const { id } = await responses.create({ model, input: 'Hello.' });
  await responses
    .stream({ model, input: createResponsesInput(job.historyTexts), previous_response_id: id })
    .finalResponse();
}

export const hasStepLimit = true;
