// Types the options that `withCaveman` accepts, from the types of the application's own `ai` package.
import type { FlexibleSchema, generateText, streamText, ToolLoopAgentSettings, ToolSet } from 'ai';

type Context = Record<string, unknown>;

/** `output` and `providerOptions` depend on further type parameters, so the function that receives them checks them. */
type UncheckedKey = 'output' | 'providerOptions' | 'prompt' | 'messages';

type Merge<Preferred, Other> = Preferred & Omit<Other, keyof Preferred>;

/** The options of all three entry points. They give the application's callbacks and literals their types. */
type KnownOptions<Tools extends ToolSet, RuntimeContext extends Context, CallOptions> = Merge<
  Omit<Parameters<typeof streamText<Tools, RuntimeContext>>[0], UncheckedKey>,
  Merge<
    Omit<Parameters<typeof generateText<Tools, RuntimeContext>>[0], UncheckedKey>,
    Omit<ToolLoopAgentSettings<CallOptions, Tools, RuntimeContext>, UncheckedKey>
  >
>;

export type CheckedOptions<Options, Tools extends ToolSet, RuntimeContext extends Context, CallOptions> = {
  tools?: Tools;
  runtimeContext?: RuntimeContext;
  callOptionsSchema?: FlexibleSchema<CallOptions>;
} & NoInfer<
  Partial<KnownOptions<Tools, RuntimeContext, CallOptions>> &
    Partial<Pick<Parameters<typeof generateText>[0], 'prompt' | 'messages'>> &
    Record<Exclude<keyof Options, keyof KnownOptions<Tools, RuntimeContext, CallOptions> | UncheckedKey>, never>
>;
