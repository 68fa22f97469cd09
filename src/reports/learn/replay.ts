// Replays a context window through the production policy, once for each scenario. It never uses the user's store.
import type { ContextWindow, Turn } from '../../agents/history/read-context-windows.ts';
import type { Settings } from '../../config/settings.ts';
import { createCompressionContext } from '../../policy/compress-conversation.ts';
import type { ToolResultEntry } from '../../policy/conversation.ts';
import { getPromptTokens } from '../../pricing/cost.ts';
import { createInMemoryStore } from '../../store/create-in-memory-store.ts';
import type { Usage } from '../../types/usage.ts';
import { describeResults, type ResultMetadata } from './result-metadata.ts';
import { type Scenario, type SimulatedTurn, simulateScenario } from './simulate-scenario.ts';
import { isThinkingEntry, measureWindow, type TurnSize, type WindowSize } from './turn-sizes.ts';
import { type UsedText, UsedTextTracker } from './used-text-tracker.ts';

/** The arrays are indexed by turn. */
export interface ReplayJob {
  contextWindow: ContextWindow;
  /** The usage without caveman. */
  usages: (Usage | undefined)[];
  proxied: boolean[];
  /** The first must have no checkpoints and no compaction. */
  scenarios: Scenario[];
}

export interface ReplayedWindow {
  size: WindowSize;
  /** By turn. */
  results: ResultMetadata[][];
  /** By scenario, then by turn. */
  scenarioTurns: SimulatedTurn[][];
}

/** For each turn, returns the text that its reply can only have taken from an earlier result. */
function findUsedTexts(turns: Turn[]): UsedText<ToolResultEntry>[][] {
  const tracker = new UsedTextTracker<ToolResultEntry>();
  return turns.map(({ inputs, outputs }) => {
    for (const entry of inputs) {
      if (entry.kind === 'result') tracker.addResult(entry, entry.text);
      else tracker.addMessage(entry);
    }
    return tracker.consumeUsedText(outputs);
  });
}

/** Gives a turn's thinking the size that its usage shows, because a history need not contain the signatures. */
function applyThinkingSize(turn: Turn, size: TurnSize | undefined): Turn {
  if (!turn.outputs.some(isThinkingEntry)) return turn;
  const thinking = { kind: 'assistant', text: '', thinkingTokens: Math.round(size?.thinking ?? 0) } as const;
  return { ...turn, outputs: [thinking, ...turn.outputs.filter((entry) => !isThinkingEntry(entry))] };
}

export async function replayWindow(settings: Settings, job: ReplayJob): Promise<ReplayedWindow> {
  const size = measureWindow(job.contextWindow.turns, job.usages);
  const turns = job.contextWindow.turns.map((turn, index) => applyThinkingSize(turn, size.turnSizes[index]));
  const input = { ...job, contextWindow: { ...job.contextWindow, turns }, size, usedTexts: findUsedTexts(turns) };
  // Scenarios share the decisions about new results, so that each result is compressed once.
  await using store = createInMemoryStore();
  const context = createCompressionContext(store, settings);
  const replayed: ReplayedWindow = { size, results: [], scenarioTurns: [] };

  for (const scenario of job.scenarios) {
    const { checkpoints, compactionThreshold = Infinity } = scenario;
    // A scenario that never reaches its threshold is the same as the one without it.
    const unlimitedTurns =
      replayed.scenarioTurns[job.scenarios.findIndex((other) => other.checkpoints === checkpoints)];
    const isBelowThreshold = ({ usages }: SimulatedTurn) =>
      usages.every((usage) => getPromptTokens(usage) < compactionThreshold);
    if (unlimitedTurns?.every(isBelowThreshold)) replayed.scenarioTurns.push(unlimitedTurns);
    else {
      const simulation = await simulateScenario(context, input, scenario);
      if (replayed.scenarioTurns.push(simulation.turns) === 1)
        replayed.results = describeResults(turns, simulation.decisions);
    }
  }
  return replayed;
}
