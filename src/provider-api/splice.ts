// Enforces "Only tool results change": splices replacements over the result strings, and preserves every other byte.
import type { ToolResultEntry } from '../policy/conversation.ts';
import type { Decision, Replacement } from '../types/decision.ts';
import type { ProviderApiFormat } from './api-format.ts';
import type { Span } from './json-scan.ts';
import type { ParsedRequest } from './parse-request.ts';
import type { ResultLocation } from './read-item.ts';

export interface ByteEdit extends Span {
  bytes: Uint8Array;
}

/** Not `Buffer.from`: a small retained buffer would pin its entire pool slab. */
const encoder = new TextEncoder();
const encodeJson = (value: unknown) => encoder.encode(JSON.stringify(value));
const encodedTexts = new WeakMap<Replacement, Uint8Array>();

function createReplacementEdits(
  { start, end, parent, isInBlock }: ResultLocation,
  replacement: Replacement,
  { blockBuilders }: ProviderApiFormat,
): ByteEdit[] {
  const text = { start, end, bytes: encodedTexts.getOrInsertComputed(replacement, () => encodeJson(replacement.text)) };
  if (!replacement.images || !blockBuilders) return [text];
  const images = replacement.images.map(blockBuilders.image);
  if (!isInBlock) return [{ start, end, bytes: encodeJson([blockBuilders.text(replacement.text), ...images]) }];
  return [text, { start: parent.end, end: parent.end, bytes: Buffer.from(`,${JSON.stringify(images).slice(1, -1)}`) }];
}

export function createResultEdits(
  { items, historyStart, apiFormat }: ParsedRequest,
  decisions: Map<ToolResultEntry, Decision>,
): ByteEdit[] {
  const edits: ByteEdit[] = [];
  for (const { resultLocations } of items) {
    for (const location of resultLocations) {
      const replacement = decisions.get(location.result)?.replacement;
      for (const { start, end, bytes } of replacement ? createReplacementEdits(location, replacement, apiFormat) : []) {
        edits.push({ start: historyStart + start, end: historyStart + end, bytes });
      }
    }
  }
  return edits;
}

/** `edits` must not overlap. If there are none, `body` itself is returned. */
export function applyEdits(body: Buffer, edits: readonly ByteEdit[]): Buffer {
  if (edits.length === 0) return body;
  const spliced = Buffer.allocUnsafe(
    edits.reduce((size, edit) => size + edit.bytes.length - edit.end + edit.start, body.length),
  );
  let [readOffset, writeOffset] = [0, 0];
  for (const { start, end, bytes } of edits.toSorted((a, b) => a.start - b.start)) {
    writeOffset += body.copy(spliced, writeOffset, readOffset, start);
    spliced.set(bytes, writeOffset);
    writeOffset += bytes.length;
    readOffset = end;
  }
  body.copy(spliced, writeOffset, readOffset);
  return spliced;
}
