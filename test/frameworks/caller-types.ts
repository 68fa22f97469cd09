// Type-checked but never run: each adapter must preserve the caller's types and be assignable where its framework
// expects it.
import type Anthropic from '@anthropic-ai/sdk';
import type { GoogleGenAI } from '@google/genai';
import type { ChatAnthropic } from '@langchain/anthropic';
import type { Document } from '@langchain/core/documents';
import type { BaseDocumentCompressor } from '@langchain/core/retrievers/document_compressors';
import { Agent as MastraAgent } from '@mastra/core/agent';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Runner } from '@openai/agents';
import { Agent as StrandsAgent } from '@strands-agents/sdk';
import { generateText, Output, stepCountIs, streamText, ToolLoopAgent, tool, wrapLanguageModel } from 'ai';
import { createCavemanMiddleware, withCaveman } from 'caveman-ts/ai-sdk';
import { withCavemanAnthropic } from 'caveman-ts/anthropic';
import { withCavemanGoogle } from 'caveman-ts/google';
import * as langchain from 'caveman-ts/langchain';
import * as mastra from 'caveman-ts/mastra';
import { withCavemanMCP } from 'caveman-ts/mcp';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
import { withCavemanOpenAI } from 'caveman-ts/openai';
import { withCavemanRunner } from 'caveman-ts/openai-agents';
import * as strands from 'caveman-ts/strands';
import { createAgent } from 'langchain';
import type OpenAI from 'openai';
import { z } from 'zod';

type IsSameType<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function expectType<Expected>(): <Actual>(
  value: Actual & (IsSameType<Actual, Expected> extends true ? unknown : never),
) => void;
declare function createValue<Value>(): Value;

const caveman = { runtime: createMiddlewareRuntime({ fetch }), scope: { namespace: 'shop', session_id: '1' } };
const schema = z.object({ cause: z.string() });
const tools = { count: tool({ inputSchema: schema, execute: ({ cause }) => cause.length }) };

const generated = await generateText(
  withCaveman(
    {
      model: 'a/b',
      tools,
      messages: [{ role: 'user', content: '' }],
      output: Output.object({ schema }),
      onStepFinish: (step) => expectType<string>()(step.text),
    },
    caveman,
  ),
);
expectType<string>()(generated.output.cause);
for (const result of generated.staticToolResults) expectType<number>()(result.output);
expectType<typeof tools>()(new ToolLoopAgent(withCaveman({ model: 'a/b', tools }, caveman)).tools);
await generateText(withCaveman({ model: 'a/b', prompt: '', tools, activeTools: ['count'] }, caveman));
await generateText(
  withCaveman({ model: 'a/b', prompt: '', tools, toolChoice: { type: 'tool', toolName: 'count' } }, caveman),
);
streamText(
  withCaveman(
    {
      model: 'a/b',
      prompt: '',
      tools,
      toolChoice: 'required',
      stopWhen: [stepCountIs(2), ({ steps }) => steps.length > 1],
      runtimeContext: { user: 'ada' },
      providerOptions: { openai: { store: false } },
      prepareStep: ({ runtimeContext }) => ({ activeTools: runtimeContext.user.length > 0 ? ['count'] : [] }),
      onChunk: ({ chunk }) => void chunk.type,
      onFinish: ({ text }) => expectType<string>()(text),
    },
    { ...caveman, scope: ({ runtimeContext }) => ({ namespace: 'shop', session_id: String(runtimeContext?.user) }) },
  ),
);
const typedAgent = new ToolLoopAgent(
  withCaveman(
    {
      model: 'a/b',
      tools,
      output: Output.object({ schema }),
      callOptionsSchema: z.object({ user: z.string() }),
      prepareCall: ({ options, ...call }) => ({ ...call, instructions: options.user }),
      onStepFinish: ({ staticToolResults }) => expectType<number[]>()(staticToolResults.map(({ output }) => output)),
    },
    caveman,
  ),
);
expectType<string>()((await typedAgent.generate({ prompt: '', options: { user: 'ada' } })).output.cause);
// @ts-expect-error: a misspelt option
withCaveman({ model: 'a/b', prompt: '', temprature: 0 }, caveman);
// @ts-expect-error: an unknown tool
withCaveman({ model: 'a/b', prompt: '', tools, activeTools: ['sum'] }, caveman);
wrapLanguageModel({ model: createValue(), middleware: createCavemanMiddleware(caveman) });

expectType<OpenAI>()(withCavemanOpenAI(createValue<OpenAI>(), { ...caveman, fetch }));
expectType<Runner>()(withCavemanRunner(createValue<Runner>(), caveman));
expectType<Anthropic>()(withCavemanAnthropic(createValue<Anthropic>(), caveman));
expectType<GoogleGenAI>()(withCavemanGoogle(createValue<GoogleGenAI>(), caveman));
withCavemanMCP(createValue<Client>(), caveman) satisfies Client;

const params = { model: createValue<ChatAnthropic>(), responseFormat: schema };
for (const agent of [createAgent(langchain.withCavemanAgent(params, caveman))])
  expectType<string>()((await agent.invoke({ messages: [] })).structuredResponse.cause);
const withMiddleware = createAgent({ ...params, middleware: [langchain.createCavemanMiddleware(caveman)] });
expectType<string>()((await withMiddleware.invoke({ messages: [] })).structuredResponse.cause);
const compressor = langchain.createCavemanDocumentCompressor(caveman);
compressor satisfies BaseDocumentCompressor;
expectType<Document<{ page: number }>[]>()(
  await compressor.compressDocuments(createValue<Document<{ page: number }>[]>(), ''),
);

new StrandsAgent({ plugins: [strands.createCavemanPlugin(caveman)] });
const config = { id: 'support', name: '', instructions: '', model: 'a/b' } as const;
expectType<'support'>()(new MastraAgent(mastra.withCavemanAgent(config, caveman)).id);
new MastraAgent({ ...config, inputProcessors: [mastra.createCavemanProcessor(caveman)] });
const CavemanAgent = mastra.withCavemanSteps(MastraAgent);
expectType<'support'>()(new CavemanAgent(config).id);
await new CavemanAgent(config).generate('', { maxSteps: 2, toolChoice: 'auto' });
