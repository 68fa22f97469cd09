// Calibrates token estimates against the usage that a history reports, and sizes what the history has no text for.
import type { Turn } from '../../agents/history/read-context-windows.ts';
import type { Entry } from '../../policy/conversation.ts';
import { getPromptTokens } from '../../pricing/cost.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import { getCacheTtlMs } from '../../provider-api/client-cache.ts';
import type { Usage } from '../../types/usage.ts';
import { sumNumbers } from '../format-numbers.ts';
import { estimateEntryTokens } from './turn-usage.ts';

/** A smaller input is dominated by framing and reminders. */
const MIN_SAMPLE_TOKENS = 1000;
/** A ratio outside this range is due to an image, a truncation or an attachment, and not to the tokenizer. */
const TOKEN_SCALE_RANGE = { min: 0.7, max: 2.2 };
const ONE_HOUR_MS = 3_600_000;

/** In the provider's tokens. */
export interface TurnSize {
  results: number;
  userText: number;
  /** The rest of the prompt's growth: reminders, attachments and images. */
  unrecorded: number;
  thinking: number;
  callArguments: number;
  replyText: number;
}

export interface WindowSize {
  /** The provider's tokens for each estimated token. */
  tokenScale: number;
  /** The tokens of the first request outside the conversation: system prompt, instructions and tool definitions. */
  prefixTokens: number;
  turnSizes: TurnSize[];
}

export const sumInputTokens = ({ results, userText, unrecorded }: TurnSize): number => results + userText + unrecorded;
export const sumOutputTokens = ({ thinking, callArguments, replyText }: TurnSize): number =>
  thinking + callArguments + replyText;

export const isThinkingEntry = (entry: Entry): boolean => 'thinkingTokens' in entry;

const estimateTokensOfKind = (entries: Entry[], kind: Entry['kind']) =>
  sumNumbers(entries.filter((entry) => entry.kind === kind).map(estimateEntryTokens));

/** Returns how much the prompt grew from the previous request, or undefined if either has no usage. */
function getPromptGrowth(usages: (Usage | undefined)[], index: number): number | undefined {
  const [previous, current] = [usages[index - 1], usages[index]];
  return previous && current && getPromptTokens(current) - getPromptTokens(previous);
}

/** Returns the median ratio of reported to estimated input tokens. The model family's scale counts as one sample. */
function calibrateTokenScale(turns: Turn[], usages: (Usage | undefined)[], estimatedInputTokens: number[]): number {
  const samples = estimatedInputTokens.flatMap((estimatedTokens, index) => {
    const ratio = ((getPromptGrowth(usages, index) ?? 0) - (usages[index - 1]?.outputTokens ?? 0)) / estimatedTokens;
    const isPlausible = ratio >= TOKEN_SCALE_RANGE.min && ratio <= TOKEN_SCALE_RANGE.max;
    return estimatedTokens >= MIN_SAMPLE_TOKENS && isPlausible ? ratio : [];
  });
  samples.push(getModelProfile(turns.findLast(({ request }) => request)?.request?.model).tokenScale);
  return samples.sort((a, b) => a - b)[(samples.length - 1) >> 1] ?? 1;
}

/** Claude reports no count of its thinking, so that is the part of the output that `visibleTokens` do not explain. */
function measureThinking({ outputs, request }: Turn, usage: Usage | undefined, visibleTokens: number): number {
  if (!outputs.some(isThinkingEntry)) return request?.reasoningTokens ?? 0;
  const signatureTokens = sumNumbers(outputs.map((entry) => (entry.kind === 'assistant' && entry.thinkingTokens) || 0));
  return Math.max(signatureTokens, (usage?.outputTokens ?? 0) - visibleTokens);
}

/** `usages` is indexed by turn. */
export function measureWindow(turns: Turn[], usages: (Usage | undefined)[]): WindowSize {
  const estimates = turns.map(({ inputs }) => ({
    results: estimateTokensOfKind(inputs, 'result'),
    userText: estimateTokensOfKind(inputs, 'user'),
  }));
  const tokenScale = calibrateTokenScale(
    turns,
    usages,
    estimates.map(({ results, userText }) => results + userText),
  );
  const turnSizes: TurnSize[] = [];
  for (const [index, turn] of turns.entries()) {
    const results = tokenScale * (estimates[index]?.results ?? 0);
    const userText = tokenScale * (estimates[index]?.userText ?? 0);
    const callArguments = tokenScale * estimateTokensOfKind(turn.outputs, 'call');
    const replyText = tokenScale * estimateTokensOfKind(turn.outputs, 'assistant');
    const thinking = measureThinking(turn, usages[index], callArguments + replyText);
    const previousSize = turnSizes.at(-1);
    const recordedGrowth = results + userText + (previousSize ? sumOutputTokens(previousSize) : 0);
    const unrecorded = Math.max(0, (getPromptGrowth(usages, index) ?? 0) - recordedGrowth);
    turnSizes.push({ results, userText, unrecorded, thinking, callArguments, replyText });
  }
  const firstIndex = usages.findIndex(Boolean);
  const conversationTokens = sumNumbers(
    turnSizes
      .slice(0, firstIndex + 1)
      .map((size, index) => sumInputTokens(size) + (index < firstIndex ? sumOutputTokens(size) : 0)),
  );
  const prefixTokens = Math.max(0, getPromptTokens(usages[firstIndex] ?? {}) - conversationTokens);
  return { tokenScale, prefixTokens, turnSizes };
}

/** Returns true if any request of the window wrote to the one-hour cache. */
export const usesOneHourCache = (usages: (Usage | undefined)[]): boolean =>
  usages.some((usage) => usage?.cacheWrite1hTokens);

/** Returns the cache lifetime that the proxy would assume. A history does not record a request's breakpoints. */
export const inferCacheTtlMs = (model: string, isLongTtl: boolean): number =>
  getCacheTtlMs(/claude/i.test(model), isLongTtl ? ONE_HOUR_MS : 0);
