// Calls each adapter as its framework would, but without a model, so that only the adapter's time is measured.
import { pathToFileURL } from 'node:url';
import type { AdapterOptions } from '../../src/middleware/adapters/shared/create-adapter.ts';
import { getDistPath } from '../../src/util/package-paths.ts';

export interface ToolExchange {
  id: string;
  input: object;
  text: string;
}

export interface AdapterSubject {
  /** Returns a tool call and its result in the framework's message format. */
  createMessages(exchange: ToolExchange): object[];
  /** Resolves to a function that sends a history and resolves to what the model would receive. */
  createSender(options: AdapterOptions): Promise<(history: object[]) => Promise<unknown>>;
}

export const importBuiltModule = (name: string) => import(pathToFileURL(getDistPath(`${name}.js`)).href);

const toolName = 'run';
const tools = [{ name: 'caveman_retrieve' }];
const echoRequest = (_: string, request: unknown) => request;

const createPromptMessages = ({ id, input, text }: ToolExchange) => [
  { role: 'assistant', content: [{ type: 'tool-call', toolCallId: id, toolName: toolName, input }] },
  {
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId: id, toolName: toolName, output: { type: 'text', value: text } }],
  },
];

class Models {
  generateContentInternal = async (params: unknown) => params;
  generateContentStreamInternal = this.generateContentInternal;
  generateContent = (params: unknown) => this.generateContentInternal(params);
  generateContentStream = this.generateContent;
}

export const ADAPTER_SUBJECTS: Record<string, AdapterSubject> = {
  'ai-sdk': {
    createMessages: createPromptMessages,
    async createSender(options) {
      const { transformParams } = (await importBuiltModule('ai-sdk')).createCavemanMiddleware({
        ...options,
        handlesRetrieve: true,
      });
      return (prompt) => transformParams({ params: { prompt, tools } });
    },
  },
  openai: {
    createMessages: ({ id, input, text }) => [
      { role: 'assistant', tool_calls: [{ id, function: { name: toolName, arguments: JSON.stringify(input) } }] },
      { role: 'tool', tool_call_id: id, content: text },
    ],
    async createSender(options) {
      const client = (await importBuiltModule('openai')).withCavemanOpenAI(
        { post: echoRequest },
        { ...options, handlesRetrieve: true },
      );
      return (messages) => client.post('/chat/completions', { body: { messages, tools } });
    },
  },
  anthropic: {
    createMessages: ({ id, input, text }) => [
      { role: 'assistant', content: [{ type: 'tool_use', id, name: toolName, input }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: text }] },
    ],
    async createSender(options) {
      const client = (await importBuiltModule('anthropic')).withCavemanAnthropic(
        { post: echoRequest },
        { ...options, handlesRetrieve: true },
      );
      return (messages) => client.post('/v1/messages', { body: { messages, tools } });
    },
  },
  google: {
    createMessages: ({ input, text }) => [
      { role: 'model', parts: [{ functionCall: { name: toolName, args: input } }] },
      { role: 'user', parts: [{ functionResponse: { name: toolName, response: { output: text } } }] },
    ],
    async createSender(options) {
      const { models } = (await importBuiltModule('google')).withCavemanGoogle(
        { models: new Models(), chats: {} },
        { ...options, handlesRetrieve: true },
      );
      return (contents) => models.generateContent({ contents, config: { tools: [{ functionDeclarations: tools }] } });
    },
  },
  langchain: {
    createMessages: ({ id, input, text }) => [
      { type: 'ai', content: '', tool_calls: [{ id, name: toolName, args: input }] },
      { type: 'tool', tool_call_id: id, content: text },
    ],
    async createSender(options) {
      const middleware = (await importBuiltModule('langchain')).createCavemanMiddleware(options);
      return (messages) =>
        middleware.wrapModelCall({ messages, tools: middleware.tools }, (request: unknown) => request);
    },
  },
  strands: {
    createMessages: ({ id, input, text }) => [
      { role: 'assistant', content: [{ type: 'toolUseBlock', toolUseId: id, name: toolName, input }] },
      { role: 'user', content: [{ type: 'toolResultBlock', toolUseId: id, content: [{ type: 'textBlock', text }] }] },
    ],
    async createSender(options) {
      const plugin = (await importBuiltModule('strands')).createCavemanPlugin(options);
      const registeredTools: object[] = [];
      const toolRegistry = { get: () => registeredTools[0], add: (tool: object) => registeredTools.push(tool) };
      const hook = await new Promise<(context: object) => Promise<unknown>>((resolve) =>
        plugin.initAgent({ toolRegistry, addMiddleware: (_: unknown, handler: never) => resolve(handler) }),
      );
      return (messages) => hook({ messages, toolSpecs: tools });
    },
  },
  mastra: {
    createMessages: createPromptMessages,
    async createSender(options) {
      const [processor, state] = [(await importBuiltModule('mastra')).createCavemanProcessor(options), {}];
      return (prompt) =>
        processor.processInputStep({ tools: { run: {} }, state }) && processor.processLLMRequest({ prompt, state });
    },
  },
  mcp: {
    createMessages: ({ id, input, text }) => [
      { role: 'assistant', text: '' },
      { id, name: toolName, arguments: input, result: { content: [{ type: 'text', text }] } },
    ],
    async createSender(options) {
      const client = (await importBuiltModule('mcp')).withCavemanMCP({}, options);
      return (history) => client.viewHistory(history, tools);
    },
  },
};
