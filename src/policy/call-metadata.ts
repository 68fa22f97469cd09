// Call metadata and entry keys, computed once per entry and memoized for the entry's lifetime.
import { hash } from 'node:crypto';
import { type CallLabels, formatCallLabels } from './call-label.ts';
import { type CallClassification, classifyCall, collectArgumentStrings } from './classify-call.ts';
import type { Entry, ToolCallEntry } from './conversation.ts';

/** Returns a 132-bit hash. UTF-8 encoding would merge lone surrogates, so text that has any is hashed JSON-escaped. */
export const hashText = (text: string): string =>
  hash('sha256', text.isWellFormed() ? `+${text}` : JSON.stringify(text), 'base64url').slice(0, 22);

/** Providers' random ids contain a long alphanumeric run. Counter-based ids, such as `call_7`, repeat. */
export const isUniqueId = (id: string): boolean => /(?=\d*[a-z])[a-z\d]{20}/i.test(id.slice(0, 128));

export interface CallMetadata extends CallClassification, CallLabels {
  call: ToolCallEntry;
  hasUniqueId: boolean;
  /** Equal for calls with the same tool name and arguments. */
  signature: string;
  argumentStrings: string[];
}

function computeCallMetadata(call: ToolCallEntry): CallMetadata {
  const texts = collectArgumentStrings(call.input);
  return {
    ...classifyCall(call),
    call,
    hasUniqueId: isUniqueId(call.id),
    signature: hashText(`${call.name} ${serializeInput(call.input)}`),
    ...formatCallLabels(call.name, call.input, texts),
    argumentStrings: texts.map(([, text]) => text),
  };
}

function serializeInput(input: unknown): string {
  try {
    // Agents reword `description` each time that they repeat a call.
    return JSON.stringify(input, (key, value) => (key === 'description' ? undefined : value));
  } catch {
    return 'nested too deeply';
  }
}

const metadataCache = new WeakMap<ToolCallEntry, CallMetadata>();
export const getCallMetadata = (call: ToolCallEntry): CallMetadata =>
  metadataCache.getOrInsertComputed(call, computeCallMetadata);

const entryKeyCache = new WeakMap<Entry, { previousKey: string; discriminator: string | number; digest: string }>();

/**
 * Hashes `text` with the entry's position, given by `previousKey` and `discriminator`. The result is memoized per
 * `entry` until either of the two changes.
 */
export function computeEntryKey(
  entry: Entry,
  previousKey: string,
  discriminator: string | number,
  text: string,
): string {
  const cached = entryKeyCache.get(entry);
  if (cached?.previousKey === previousKey && cached.discriminator === discriminator) return cached.digest;
  const computed = { previousKey, discriminator, digest: hashText(`${previousKey} ${discriminator}\n${text}`) };
  entryKeyCache.set(entry, computed);
  return computed.digest;
}
