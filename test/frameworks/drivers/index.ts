// Each driver runs one job through a real framework's tool loop. These files are copied next to the packed package.
//
// `runJob(job)` receives `{ caveman, url, stream, historyTexts, readLogs, name }`. It starts from a frozen history in
// the framework's message format that contains each of `historyTexts`, registers `readLogs` as the tool `name`, and
// resolves to `{ answer, stored }`: the model's final text, and the conversation state that the framework retained.
// A driver that exports `hasStepLimit` also applies `job.maxSteps` as the framework's limit on model calls.
export { createMiddlewareRuntime } from 'caveman-ts/middleware';

export const PROVIDERS = {
  'ai-sdk': 'anthropic',
  openai: 'openai',
  'openai-agents': 'openai',
  anthropic: 'anthropic',
  google: 'gemini',
  langchain: 'anthropic',
  langgraph: 'anthropic',
  strands: 'anthropic',
  mastra: 'anthropic',
  mcp: 'anthropic',
};
