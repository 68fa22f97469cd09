import { createAnthropic } from '@ai-sdk/anthropic';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { withCavemanAgent, withCavemanSteps } from 'caveman-ts/mastra';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
import { z } from 'zod';
import { demo, question, readLogs, scope } from './support/demo.ts';

const runtime = createMiddlewareRuntime({ onReport: (report) => console.log(report.status, report.reason) });
const logs = createTool({
  id: 'logs',
  description: 'Gets logs.',
  inputSchema: z.object({ service: z.string() }),
  execute: async ({ service }) => readLogs(service),
});
const model = createAnthropic(demo)('claude-sonnet-4-6');

const CavemanAgent = withCavemanSteps(Agent);
const agent = new CavemanAgent(
  withCavemanAgent(
    { id: 'support', name: 'Support', instructions: 'Find the cause.', model, tools: { logs } },
    { runtime, scope },
  ),
);
console.log((await agent.generate(question)).text);
await runtime.close();
