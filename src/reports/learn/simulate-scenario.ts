// Replays a context window under one combination of settings, and computes the usage of each request.
import type { ContextWindow } from '../../agents/history/read-context-windows.ts';
import type { CheckpointPolicy } from '../../config/proxy-settings.ts';
import type { CompressionContext } from '../../policy/compress-conversation.ts';
import type { ToolResultEntry } from '../../policy/conversation.ts';
import type { RequestSavings } from '../../store/requests.ts';
import type { Decision } from '../../types/decision.ts';
import type { Usage } from '../../types/usage.ts';
import { PromptSimulator } from './prompt-simulator.ts';
import { SimulatedConversation } from './simulated-conversation.ts';
import { inferCacheTtlMs, usesOneHourCache, type WindowSize } from './turn-sizes.ts';
import type { UsedText } from './used-text-tracker.ts';

/** A shorter history is not compacted, even if a large system prompt puts it over the threshold. */
const MIN_COMPACTED_TOKENS = 50_000;

export interface Scenario {
  checkpoints: CheckpointPolicy;
  /** The prompt size at which the agent compacts. */
  compactionThreshold?: number;
}

/** The arrays are indexed by turn. */
export interface ScenarioInput {
  contextWindow: ContextWindow;
  size: WindowSize;
  /** The usage without caveman. */
  usages: (Usage | undefined)[];
  /** A turn that went through the proxy has its retrieves in the history, so none is simulated for it. */
  proxied: boolean[];
  usedTexts: UsedText<ToolResultEntry>[][];
}

export interface SimulatedTurn {
  /** The usage of the turn's own request, and of those that it adds for a compaction or for retrieves. */
  usages: Usage[];
  /** Of the turn's own request. */
  savings: RequestSavings;
  retrieves: number;
  checkpoints: number;
  compactions: number;
}

async function clearCheckpoints({ store, positionCache }: CompressionContext): Promise<void> {
  await store.writeQueue.flush();
  await store.sql.query('DELETE FROM positions');
  positionCache.clear();
}

/** Returns the turns, and each result's decision at the end of the window. */
export async function simulateScenario(
  context: CompressionContext,
  { contextWindow, size, usages, proxied, usedTexts }: ScenarioInput,
  { checkpoints: policy, compactionThreshold = Infinity }: Scenario,
): Promise<{ turns: SimulatedTurn[]; decisions: Map<ToolResultEntry, Decision> }> {
  await clearCheckpoints(context);
  const [prompt, isLongTtl] = [new PromptSimulator(size), usesOneHourCache(usages)];
  const maxPromptTokens = Math.max(compactionThreshold, size.prefixTokens + MIN_COMPACTED_TOKENS);
  const turns: SimulatedTurn[] = [];
  let conversation = new SimulatedConversation(context, contextWindow);
  let [model, now] = ['', 0];

  for (const [index, { inputs, outputs, request }] of contextWindow.turns.entries()) {
    const [recordedUsage, turn] = [
      usages[index],
      { usages: [] as Usage[], retrieves: 0, checkpoints: 0, compactions: 0 },
    ];
    [model, now] = [request?.model ?? model, Math.max(now, request?.at ?? 0)];
    const cacheTtlMs = inferCacheTtlMs(model, isLongTtl);

    async function sendRequest(
      simulateUsage: (savings: RequestSavings, unchangedTokens?: number) => Usage | undefined,
    ) {
      const sent = await conversation.sendRequest(
        model,
        policy === 'off' ? undefined : { policy, now, cacheTtlMs, isLongTtl },
      );
      const usage = simulateUsage(sent.savings, sent.unchangedTokens * size.tokenScale);
      sent.recordResponse?.();
      if (usage) sent.recordResponse?.(usage);
      if (usage) turn.usages.push(usage);
      if (sent.savings.checkpoint?.cause) turn.checkpoints++;
      return sent.savings;
    }

    if (recordedUsage && prompt.promptTokens >= maxPromptTokens) {
      turn.usages.push(prompt.simulateCompaction());
      turn.compactions++;
      conversation = new SimulatedConversation(context, contextWindow);
      conversation.appendEntries(contextWindow.turns[index - 1]?.outputs ?? []);
    }
    conversation.appendEntries(inputs);
    const savings = await sendRequest((...change) => recordedUsage && prompt.simulateRequest(recordedUsage, ...change));
    const hiddenSources = proxied[index] ? [] : conversation.findHiddenSources(usedTexts[index] ?? []);
    if (hiddenSources.length > 0) {
      conversation.appendRetrieves(hiddenSources);
      turn.retrieves = hiddenSources.length;
      await sendRequest((...change) => recordedUsage && prompt.simulateRetrieve(...change));
    }
    // The policy takes results for new until an assistant entry follows them.
    conversation.appendEntries(outputs.length > 0 ? outputs : [{ kind: 'assistant', text: '' }]);
    turns.push({ ...turn, savings });
  }
  return { turns, decisions: conversation.decisions };
}
