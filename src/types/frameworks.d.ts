// Minimal declarations for what the adapters import from their frameworks, which this package does not install.

declare module 'ai' {
  export const gateway: { languageModel(id: string): object };
  export type ToolSet = Record<string, unknown>;
  export type FlexibleSchema<Value> = { value?: Value };
  export type ToolLoopAgentSettings<CallOptions, Tools, Context> = { types?: [CallOptions, Tools, Context] };
  export function generateText<Tools, Context>(options: { prompt?: Tools; messages?: Context }): unknown;
  export const streamText: typeof generateText;
}

declare module '@openai/agents' {
  export const RunContext: new () => { context: unknown };
  export function tool(options: object): object;
}

declare module '@langchain/core/runnables' {
  export const RunnableLambda: {
    from(callback: (input: never, config: never) => unknown): { pipe(next: object): object };
  };
}

declare module '@langchain/core/tools' {
  export const DynamicStructuredTool: new (fields: object) => { call(input: unknown, ...rest: unknown[]): unknown };
}

declare module '@strands-agents/sdk' {
  export const FunctionTool: new (config: object) => object;
  export const TextBlock: new (text: string) => object;
  export const InvokeModelStage: { Input: unknown } | undefined;
}
