import type { Environment } from '../../config/resolve-settings.ts';
import { AGENT_NAMES, AGENTS } from '../registry.ts';
import type { Transcript } from './history.ts';

/** One agent's history. `listTranscripts` may throw, because the files belong to another program. */
export interface HistorySource {
  agent: string;
  isSubscription: boolean;
  compactionHeadroomTokens?: number;
  listTranscripts(): Transcript[];
  listInstructionFiles(cwd: string): string[];
}

/** Loads the source of each agent that has a history reader, or only that of `agentFilter`. */
export async function loadHistorySources(env: Environment, agentFilter?: string): Promise<HistorySource[]> {
  const sources: HistorySource[] = [];
  for (const agent of AGENT_NAMES.filter((name) => !agentFilter || name === agentFilter)) {
    const reader = (await AGENTS[agent].loadHistoryReader?.())?.default;
    if (!reader) continue;
    sources.push({
      agent,
      isSubscription: await Promise.try(() => reader.hasSubscription?.(env) ?? false).catch(() => false),
      compactionHeadroomTokens: reader.compactionHeadroomTokens,
      listTranscripts: () => reader.listTranscripts(env),
      listInstructionFiles: (cwd) => reader.listInstructionFiles(env, cwd),
    });
  }
  return sources;
}
