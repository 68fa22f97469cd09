// Helpers shared by the history readers.

import { join } from 'node:path';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import type { Entry } from '../../policy/conversation.ts';
import { coerceNumber, coerceString, type ProviderApiFormat } from '../../provider-api/api-format.ts';
import { SIGNATURE_CHARS_PER_TOKEN } from '../../provider-api/read-item.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { listAncestorDirectories } from '../directories.ts';
import type { CatalogTool } from './history.ts';

/** Parses one provider API `item` into entries, with the same parser as the proxy. */
export function parseEntries(apiFormat: ProviderApiFormat, item: JsonObject): Entry[] {
  let callId = '';
  return apiFormat.readItem(item).flatMap((part): Entry | [] => {
    if (part.kind === 'answer') callId = part.id;
    if (part.kind === 'result') return { kind: 'result', callId, text: part.text, isError: part.isError };
    return part.kind === 'answer' || part.kind === 'tools' || part.kind === 'unknown' ? [] : part;
  });
}

/** Returns the entry for one of Claude's thinking blocks, whose size its `signature` shows. */
export const createThinkingEntry = (signature: string): Entry => ({
  kind: 'assistant',
  text: '',
  thinkingTokens: Math.round(signature.length / SIGNATURE_CHARS_PER_TOKEN),
});

/** Deferred tools are excluded, because they are not in the prompt until the model searches for them. */
export const buildToolCatalog = (tools: JsonObject[], getServerName: (name: string) => string): CatalogTool[] =>
  tools
    .filter((tool) => !tool.defer_loading)
    .map((tool) => ({
      name: coerceString(tool.name),
      server: getServerName(coerceString(tool.name)),
      tokens: estimateTokens(JSON.stringify(tool)),
    }));

export const parseTimestamp = (timestamp: unknown): number => Date.parse(coerceString(timestamp)) || 0;

export const sumCounts = (...counts: unknown[]): number =>
  counts.reduce<number>((sum, count) => sum + (coerceNumber(count) ?? 0), 0);

export const listAncestorPaths = (cwd: string, ...names: string[]): string[] =>
  listAncestorDirectories(cwd).flatMap((directory) => names.map((name) => join(directory, name)));
