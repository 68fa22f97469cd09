import { coerceObject, coerceObjectArray } from '../../provider-api/api-format.ts';
import { openaiChat } from '../../provider-api/openai-chat.ts';
import { openaiResponses } from '../../provider-api/openai-responses.ts';
import { type ClientOptions, type SdkDescriptor, wrapStainlessClient } from './shared/stainless-client.ts';
import { createGrowingLimit } from './shared/step-limit.ts';

const DEFAULT_MAX_CHAT_COMPLETIONS = 10;

const openaiSdk: SdkDescriptor = {
  name: 'openai',
  package: 'openai',
  apiFormatsByPath: { '/chat/completions': openaiChat, '/responses': openaiResponses },
  resourcePaths: [['chat', 'completions'], ['responses']],
  runner: {
    resourcePath: ['chat', 'completions'],
    methodName: 'runTools',
    getToolName: (tool) =>
      coerceObject(tool.function).name || (coerceObject(tool.function).function as { name?: string })?.name,
    // An exception would end the run, so a failure is returned as the tool's result.
    toRunnerTool: ({ execute, ...definition }) => ({
      type: 'function',
      function: { ...definition, function: async (input: string) => (await execute(input)).text },
    }),
    exemptRetrieveSteps(params, options, getRunner) {
      const getToolNamesByStep = () =>
        coerceObjectArray(getRunner().messages)
          .slice(coerceObjectArray(params.messages).length)
          .map(({ tool_calls }) => coerceObjectArray(tool_calls).map((call) => coerceObject(call.function).name));
      const limit = Number(options?.maxChatCompletions ?? DEFAULT_MAX_CHAT_COMPLETIONS);
      return [params, { ...options, maxChatCompletions: createGrowingLimit(limit, getToolNamesByStep) }];
    },
  },
};

/**
 * Compresses tool results in Chat Completions and Responses requests. `runTools` gets `caveman_retrieve`; other calls
 * get only lossless replacements.
 *
 * @param client - An OpenAI client. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A wrapper with the same type as the client.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export const withCavemanOpenAI = <Client extends { chat: object }>(client: Client, options: ClientOptions): Client =>
  wrapStainlessClient(client, options, openaiSdk);
