import { anthropic } from '../../provider-api/anthropic.ts';
import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  type ProviderApiFormat,
} from '../../provider-api/api-format.ts';
import { executeRetrieveOrThrow } from './shared/create-adapter.ts';
import { type ClientOptions, type SdkDescriptor, wrapStainlessClient } from './shared/stainless-client.ts';
import { createGrowingLimit } from './shared/step-limit.ts';

const messagesFormat: ProviderApiFormat = {
  ...anthropic,
  readEnvelope: (field) => ({
    ...anthropic.readEnvelope(field),
    previousResponseId: coerceString(coerceObject(field('thread')).previous_message_id) || undefined,
    isStoredByProvider: Boolean(field('thread')),
  }),
};

const anthropicSdk: SdkDescriptor = {
  name: 'anthropic',
  package: '@anthropic-ai/sdk',
  apiFormatsByPath: { '/v1/messages': messagesFormat },
  resourcePaths: [['messages'], ['beta', 'messages']],
  runner: {
    resourcePath: ['beta', 'messages'],
    methodName: 'toolRunner',
    getToolName: (tool) => tool.name,
    toRunnerTool: (tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: tool.parameters,
      run: (input: unknown) => executeRetrieveOrThrow(tool, input),
    }),
    exemptRetrieveSteps(params, options, getRunner) {
      if (!params.max_iterations) return [params, options];
      const getToolNamesByStep = () =>
        coerceObjectArray(coerceObject(getRunner().params).messages)
          .slice(coerceObjectArray(params.messages).length)
          .map(({ content }) =>
            coerceObjectArray(content).flatMap(({ type, name }) => (type === 'tool_use' ? [name] : [])),
          );
      return [
        { ...params, max_iterations: createGrowingLimit(Number(params.max_iterations), getToolNamesByStep) },
        options,
      ];
    },
    // In a thread, the runner sends only the messages after the last reply. It keeps the earlier ones in memory, so
    // markers remain recoverable.
    getFullRequest({ thread, ...body }, { params }) {
      if (coerceObject(thread).type !== 'continue') return body;
      const runnerMessages = coerceObjectArray(coerceObject(params).messages);
      const serverSideMessages = runnerMessages.slice(
        0,
        runnerMessages.findLastIndex(({ role }) => role === 'assistant') + 1,
      );
      return {
        tools: coerceObject(params).tools,
        ...body,
        messages: [...serverSideMessages, ...coerceObjectArray(body.messages)],
      };
    },
  },
};

/**
 * Compresses tool results in Messages requests. `beta.messages.toolRunner` gets `caveman_retrieve`; other calls get
 * only lossless replacements.
 *
 * @param client - An Anthropic client. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A wrapper with the same type as the client.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export const withCavemanAnthropic = <Client extends { messages: object }>(
  client: Client,
  options: ClientOptions,
): Client => wrapStainlessClient(client, options, anthropicSdk);
