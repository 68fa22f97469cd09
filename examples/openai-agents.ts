import { Agent, OpenAIProvider, Runner, tool } from '@openai/agents';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
import { withCavemanRunner } from 'caveman-ts/openai-agents';
import { z } from 'zod';
import { demo, question, readLogs, scope } from './support/demo.ts';

const runtime = createMiddlewareRuntime({ onReport: (report) => console.log(report.status, report.reason) });
const logs = tool({
  name: 'logs',
  description: 'Gets logs.',
  parameters: z.object({ service: z.string() }),
  execute: ({ service }) => readLogs(service),
});
// On the Responses API, text is omitted only with `store: false`.
const agent = new Agent({ name: 'Support', model: 'gpt-5', modelSettings: { store: false }, tools: [logs] });
const modelProvider = new OpenAIProvider({ ...demo, useResponses: false });

const runner = withCavemanRunner(new Runner({ modelProvider, tracingDisabled: true }), { runtime, scope });
console.log((await runner.run(agent, question)).finalOutput);
await runtime.close();
