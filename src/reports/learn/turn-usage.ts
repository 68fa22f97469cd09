// Computes the usage that each turn of a context window is billed for.

import { serializeCallInput, type Turn } from '../../agents/history/read-context-windows.ts';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import type { Entry } from '../../policy/conversation.ts';
import { getPromptTokens } from '../../pricing/cost.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import type { Usage } from '../../types/usage.ts';
import { sumNumbers } from '../format-numbers.ts';

/** The typical size of a coding agent's system prompt and tool catalog. */
export const DEFAULT_PREFIX_TOKENS = 10_000;
const BLOCK_FRAMING_TOKENS = 8;

export function estimateEntryTokens(entry: Entry): number {
  if (entry.kind === 'horizon') return 0;
  const text = entry.kind === 'call' ? `${entry.name} ${serializeCallInput(entry.input)}` : entry.text;
  return text ? BLOCK_FRAMING_TOKENS + estimateTokens(text) : 0;
}

const sumEntryTokens = (entries: Entry[]): number => sumNumbers(entries.map(estimateEntryTokens));

const isValidCount = (value: number | undefined) => value === undefined || (Number.isSafeInteger(value) && value >= 0);

const getReportedUsage = ({ request }: Turn) =>
  request && Object.values(request.usage).every(isValidCount) && getPromptTokens(request.usage) > 0
    ? request.usage
    : undefined;

/**
 * If no turn has reported usage, models it with a cache that always hits and sets `isModelled`. Otherwise a turn
 * without usage is not billed.
 */
export function computeTurnUsage(turns: Turn[]): { usages: (Usage | undefined)[]; isModelled: boolean } {
  const usages = turns.map(getReportedUsage);
  if (usages.some(Boolean)) return { usages, isModelled: false };
  let [cacheReadTokens, cacheWriteTokens] = [0, DEFAULT_PREFIX_TOKENS];
  const modelledUsages = turns.map(({ inputs, outputs, request }) => {
    const { tokenScale } = getModelProfile(request?.model);
    const outputTokens = Math.round(tokenScale * sumEntryTokens(outputs));
    cacheWriteTokens += Math.round(tokenScale * sumEntryTokens(inputs));
    const usage = request && outputTokens > 0 ? { cacheReadTokens, cacheWriteTokens, outputTokens } : undefined;
    if (usage) [cacheReadTokens, cacheWriteTokens] = [cacheReadTokens + cacheWriteTokens, 0];
    cacheWriteTokens += outputTokens;
    return usage;
  });
  return { usages: modelledUsages, isModelled: true };
}
