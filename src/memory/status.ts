import { statSync } from 'node:fs';
import { getInstallState } from '../agents/install/install.ts';
import { type AgentName, INSTALLABLE_AGENT_NAMES } from '../agents/registry.ts';
import { getErrorMessage } from '../util/user-error.ts';
import { memoryIntegration } from './integration.ts';
import type { Memory } from './open-memory.ts';
import { type MemoryTarget, runWithExistingMemory } from './run-with-memory.ts';
import { isPaused } from './store/sessions.ts';
import { countPendingVectors } from './vectors/compute-vectors.ts';
import { findModelDirectory } from './vectors/model-files.ts';

function readDatabaseStats(memory: Memory) {
  const kinds = memory.queryRows<{ kind: string; count: number }>(
    'SELECT kind, count(*) AS count FROM observations WHERE retired IS NULL GROUP BY kind',
  );
  return {
    database: memory.path,
    bytes: statSync(memory.path).size,
    observations: kinds.reduce((sum, { count }) => sum + count, 0),
    kinds: Object.fromEntries(kinds.map(({ kind, count }) => [kind, count])),
    lastAt: memory.queryValue('SELECT max(ts) FROM observations'),
    pendingVectors: countPendingVectors(memory),
    paused: isPaused(memory),
  };
}

export async function getMemoryStatus(target: MemoryTarget) {
  const { project, settings } = target;
  const getAgentState = async (agent: AgentName) => {
    try {
      return await getInstallState(memoryIntegration, agent, settings.env);
    } catch (error) {
      return `unknown (${getErrorMessage(error)})`;
    }
  };
  const model = findModelDirectory(settings);
  return {
    project,
    provider: settings.provider,
    enabled: settings.enabled,
    search: model && settings.alpha > 0 ? ('hybrid' as const) : ('lexical' as const),
    model: model ?? null,
    agents: Object.fromEntries(
      await Promise.all(INSTALLABLE_AGENT_NAMES.map(async (agent) => [agent, await getAgentState(agent)] as const)),
    ),
    observations: 0,
    ...(await runWithExistingMemory(target, readDatabaseStats)),
  };
}

export type MemoryStatus = Awaited<ReturnType<typeof getMemoryStatus>>;
