import type { Turn } from '../../agents/history/read-context-windows.ts';
import { getCallMetadata } from '../../policy/call-metadata.ts';
import type { ToolCallEntry, ToolResultEntry } from '../../policy/conversation.ts';
import { REPEATS_TRANSFORM } from '../../policy/transforms.ts';
import type { Decision } from '../../types/decision.ts';
import { sumNumbers } from '../format-numbers.ts';
import { getCommandName, getReadFilePath } from './call-labels.ts';
import { estimateEntryTokens } from './turn-usage.ts';

/** One call's result, however many texts it has. Its sizes are in estimated tokens. */
export interface ResultMetadata {
  tool: string;
  command?: string;
  /** The file's path, if the agent had already read these lines of it. */
  rereadPath?: string;
  tokens: number;
  /** How many of `tokens` compression removed. */
  removedTokens: number;
}

/** Returns the results of each turn of one context window. */
export function describeResults(turns: Turn[], decisions: Map<ToolResultEntry, Decision>): ResultMetadata[][] {
  const [callsById, previousReads] = [new Map<string, ToolCallEntry>(), new Set<string>()];

  function describeResult([callId, entries]: [string, ToolResultEntry[]]): ResultMetadata {
    const replacing = entries.flatMap((entry) => decisions.get(entry) ?? []).filter(({ replacement }) => replacement);
    const sizes = {
      tokens: sumNumbers(entries.map(estimateEntryTokens)),
      removedTokens: sumNumbers(replacing.map(({ tokensBefore, tokensAfter }) => tokensBefore - tokensAfter)),
    };
    const call = callsById.get(callId);
    if (!call) return { tool: 'unknown', ...sizes };
    const [file, { signature }] = [getReadFilePath(call), getCallMetadata(call)];
    if (!file) return { tool: call.name, command: getCommandName(call), ...sizes };
    const hasRepeats = replacing.some(({ transforms }) => transforms.includes(REPEATS_TRANSFORM));
    const isReread = previousReads.has(signature) || (previousReads.has(file) && hasRepeats);
    previousReads.add(signature).add(file);
    return { tool: call.name, rereadPath: isReread ? file : undefined, ...sizes };
  }

  return turns.map(({ inputs, outputs }) => {
    const resultEntries = inputs.filter((entry) => entry.kind === 'result');
    const results = [...Map.groupBy(resultEntries, ({ callId }) => callId)].map(describeResult);
    for (const entry of outputs) if (entry.kind === 'call') callsById.set(entry.id, entry);
    return results;
  });
}
