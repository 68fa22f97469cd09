// Sessions in the Anthropic Messages format, and the requests that an agent builds from them.
import { randomBytes } from 'node:crypto';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { getTextContent } from '../../src/provider-api/api-format.ts';
import { DEFAULT_PREFIX_TOKENS } from '../../src/reports/learn/turn-usage.ts';

/** Claude Code's default model. Every session is sent to it, and priced at its rates. */
export const MODEL = 'claude-opus-5-6';
export const SIGNATURE_CHARS_PER_TOKEN = 4;
const MIN_SIGNATURE_CHARS = 64;
export const CACHE_TTLS = ['5m', '1h'] as const;
export type CacheTtl = (typeof CACHE_TTLS)[number];
const PADDING_TEXT = ' Work in small steps, and check each one before you take the next.';

export interface Block {
  type?: string;
  text?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: unknown;
  is_error?: boolean;
  thinking?: string;
  signature?: string;
  cache_control?: { type: string; ttl?: CacheTtl };
}

export interface Message {
  role: string;
  content: Block[];
}

export interface Session {
  id: string;
  system?: string;
  /** `at` is the time of the request that an assistant message answers, in milliseconds since the first. */
  messages: (Message & { at?: number })[];
  cacheTtl?: CacheTtl;
  /** The size of the system prompt and the tool definitions, in the model's tokens. */
  fixedTokens?: number;
  /** The model's tokens for each o200k token. */
  tokenScale?: number;
}

/** A proxy may write any content as a string. */
export interface ModelRequest {
  stream?: boolean;
  tools?: Block[];
  system?: Block[] | string;
  messages: { role: string; content: Block[] | string }[];
}

export const countExactTokens = (text: string): number => countTokens(text, { disallowedSpecial: new Set() });

const PADDING_TOKENS = countExactTokens(PADDING_TEXT);
const createPadding = (tokenCount: number) => PADDING_TEXT.repeat(Math.max(1, Math.round(tokenCount / PADDING_TOKENS)));

/** Returns a thinking block as Claude sends it: no text, and a signature that is proportional to `tokenCount`. */
export function createThinkingBlock(tokenCount: number): Block {
  const charCount = Math.max(MIN_SIGNATURE_CHARS, tokenCount * SIGNATURE_CHARS_PER_TOKEN);
  return { type: 'thinking', thinking: '', signature: randomBytes(Math.round(charCount * 0.75)).toString('base64') };
}

/** Stands in for content that a recording has only the size of. `tokenCount` is in o200k tokens. */
export const createReminderBlock = (tokenCount: number): Block => ({
  type: 'text',
  text: `<system-reminder>${createPadding(tokenCount)}</system-reminder>`,
});

const toBlocks = (content: Block[] | string = []): Block[] => (Array.isArray(content) ? content : [{ text: content }]);

/** Returns the request's blocks in prompt-cache order: tools, system, messages. */
export const getPromptBlocks = ({ tools = [], system, messages }: ModelRequest): Block[] =>
  tools.concat(toBlocks(system), ...messages.map(({ content }) => toBlocks(content)));

export function getBlockText({ cache_control: _, ...block }: Block): string {
  if (block.type === 'thinking') return block.signature ?? '';
  if (block.type === 'tool_use') return `${block.name} ${JSON.stringify(block.input)}`;
  return block.type === 'tool_result' ? getTextContent(block.content) : (block.text ?? JSON.stringify(block));
}

/** Returns the text of each tool result, keyed by call id. */
export const getToolResults = (request: ModelRequest): Map<string, string> =>
  new Map(
    getPromptBlocks(request).flatMap((block) =>
      block.tool_use_id ? [[block.tool_use_id, getBlockText(block)] as const] : [],
    ),
  );

/** A recording has no tool definitions, so the system prompt is padded to the combined size of both. */
export function createRequestBuilder(session: Session, retrieveTool: string) {
  const { id, system = '', messages, cacheTtl, fixedTokens = DEFAULT_PREFIX_TOKENS, tokenScale = 1 } = session;
  const breakpoint = { cache_control: { type: 'ephemeral', ...(cacheTtl === '1h' && { ttl: cacheTtl }) } };
  const padding = createPadding(fixedTokens / tokenScale - countExactTokens(system));
  const toolNames = new Set(messages.flatMap(({ content }) => content.flatMap(({ name }) => name ?? []))).add(
    retrieveTool,
  );
  const envelope = {
    model: MODEL,
    max_tokens: 8192,
    stream: true,
    metadata: { user_id: JSON.stringify({ session_id: id }) },
    system: [{ type: 'text', text: system + padding, ...breakpoint }],
    tools: [...toolNames].map((name) => ({
      name,
      description: name,
      input_schema: { type: 'object', properties: {} },
    })),
  };
  const addBreakpoint = ({ role, content }: Message) => ({
    role,
    content: content.with(-1, { ...content.at(-1), ...breakpoint }),
  });
  return (history: Message[]): ModelRequest => ({
    ...envelope,
    messages: history.map(({ role, content }, index) =>
      index === history.length - 1 ? addBreakpoint({ role, content }) : { role, content },
    ),
  });
}
