// Computes the hashes and decision keys of a conversation's entries. The prefix that is unchanged since the previous
// call is not hashed again.
import {
  type Entry,
  isAssistantEntry,
  MIN_COMPRESSIBLE_CHARS,
  type ToolResultEntry,
} from '../../policy/conversation.ts';
import { FNV_OFFSET_BASIS, updateFnvHash } from '../../util/update-fnv-hash.ts';
import { computeSha256 } from './sha256.ts';

/** The runtime reads at most this many characters of a user or assistant message. */
const MAX_MESSAGE_CHARS = 2000;
const MAX_ARGUMENT_CHARS = 32 * 1024;

export interface HashedEntry {
  kind: Entry['kind'];
  /** The call id, for a call and for its results; or a compaction boundary's id. */
  id: string;
  name: string;
  /** For a call, its input as JSON. */
  text: string;
  /** A rolling hash of this entry and all preceding entries. */
  prefixHash: number;
  /**
   * For a result: a hash of its call and text, plus the occurrence index of that pair. Stored decisions are keyed on
   * it.
   */
  key: string;
  /** `key` plus `prefixHash`: a replacement with a back-reference is valid only after an identical history. */
  backReferenceKey: string;
  sha256: string;
}

/** A result of the current model call that is eligible for replacement. */
export interface ReplaceableResult {
  entry: HashedEntry;
  result: ToolResultEntry;
  isNew: boolean;
}

function serializeCallInput(input: unknown): string {
  const text = JSON.stringify(input ?? null) ?? 'null';
  if (text.length <= MAX_ARGUMENT_CHARS) return text;
  return JSON.stringify(input, (_, value) => (typeof value === 'string' ? value.slice(0, MAX_ARGUMENT_CHARS) : value));
}

const isReplaceable = (entry: Entry) =>
  entry.kind === 'result' && entry.text.length >= MIN_COMPRESSIBLE_CHARS && !entry.isError && !entry.opaque;

function toHashedEntry(entry: Entry): HashedEntry {
  const hashedEntry: HashedEntry = {
    kind: entry.kind,
    id: '',
    name: '',
    text: '',
    prefixHash: 0,
    key: '',
    backReferenceKey: '',
    sha256: '',
  };
  if (entry.kind === 'call')
    [hashedEntry.id, hashedEntry.name, hashedEntry.text] = [entry.id, entry.name, serializeCallInput(entry.input)];
  else if (entry.kind === 'horizon') hashedEntry.id = entry.id ?? '';
  else if (entry.kind === 'user') hashedEntry.text = entry.text.slice(0, MAX_MESSAGE_CHARS);
  else if (entry.kind === 'assistant') hashedEntry.text = entry.text.slice(-MAX_MESSAGE_CHARS);
  else if (entry.kind === 'result' && isReplaceable(entry))
    [hashedEntry.id, hashedEntry.text] = [entry.callId, entry.text];
  // Any other result is never sent to the runtime. An empty user entry still ends the assistant's turn.
  else if (entry.kind === 'result') hashedEntry.kind = 'user';
  return hashedEntry;
}

const isSameEntry = (a: HashedEntry, b: HashedEntry | undefined) =>
  a.kind === b?.kind && a.id === b.id && a.name === b.name && a.text === b.text;

/** Sets `sha256`, `key`, `prefixHash` and `backReferenceKey` on the entries from `startIndex` on. */
async function assignEntryKeys(entries: HashedEntry[], startIndex: number): Promise<void> {
  const calls = new Map<string, HashedEntry>();
  const pendingHashes: Promise<void>[] = [];
  async function hashResult(entry: HashedEntry, callFields: string[]): Promise<void> {
    entry.sha256 = await computeSha256(entry.text);
    entry.key = (await computeSha256(JSON.stringify([...callFields, entry.sha256]))).slice(0, 32);
  }
  for (const [index, entry] of entries.entries()) {
    if (entry.kind === 'call') calls.set(entry.id, entry);
    const call = calls.get(entry.id);
    if (entry.kind === 'result' && index >= startIndex)
      pendingHashes.push(hashResult(entry, [entry.id, call?.name ?? '', call?.text ?? '']));
  }
  await Promise.all(pendingHashes);

  const occurrences = new Map<string, number>();
  for (const [index, entry] of entries.entries()) {
    const identity = entry.key.slice(0, 32);
    const occurrenceIndex = occurrences.get(identity) ?? 0;
    occurrences.set(identity, occurrenceIndex + 1);
    if (index < startIndex) continue;
    if (entry.key) entry.key += `.${occurrenceIndex}`;
    const hashInput =
      entry.kind === 'call' ? entry.id + entry.name + entry.text : entry.kind === 'horizon' ? entry.kind : entry.key;
    entry.prefixHash = updateFnvHash(entries[index - 1]?.prefixHash ?? FNV_OFFSET_BASIS, hashInput);
    if (entry.key) entry.backReferenceKey = `${entry.key} ${entry.prefixHash}`;
  }
}

/**
 * Hashes `entries` up to the last replaceable result. `unchangedCount` is the length of the prefix shared with
 * `previousEntries`.
 */
export async function hashEntries(entries: readonly Entry[], previousEntries: readonly HashedEntry[]) {
  const lastAssistantIndex = entries.findLastIndex(isAssistantEntry);
  const hashedEntries: HashedEntry[] = [];
  const replaceableResults: ReplaceableResult[] = [];
  let unchangedCount = 0;
  for (const [index, entry] of entries.slice(0, entries.findLastIndex(isReplaceable) + 1).entries()) {
    let hashedEntry = toHashedEntry(entry);
    if (unchangedCount === index && isSameEntry(hashedEntry, previousEntries[index]))
      hashedEntry = previousEntries[unchangedCount++] as HashedEntry;
    hashedEntries.push(hashedEntry);
    if (entry.kind === 'result' && hashedEntry.kind === 'result')
      replaceableResults.push({ entry: hashedEntry, result: entry, isNew: entry.isNew ?? index > lastAssistantIndex });
  }
  if (unchangedCount < hashedEntries.length) await assignEntryKeys(hashedEntries, unchangedCount);
  return { hashedEntries, replaceableResults, unchangedCount };
}
