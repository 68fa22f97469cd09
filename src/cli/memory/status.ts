import type { Command } from 'commander';
import { getMemoryStatus, type MemoryStatus } from '../../memory/status.ts';
import { formatCount } from '../../util/format-count.ts';
import { printReport } from '../print-report.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

function formatSearchMode({ search, model, pendingVectors }: MemoryStatus): string {
  if (!model) return 'lexical only. To enable semantic search, run: cavemem reindex';
  if (search === 'lexical') return 'lexical only, as memory.alpha is 0';
  return `hybrid (lexical and semantic)${pendingVectors ? `; ${formatCount(pendingVectors, 'vector')} still to compute` : ''}`;
}

function formatAgents({ agents }: MemoryStatus): string {
  const presentAgents = Object.entries(agents).filter(([, state]) => state !== 'absent');
  const agentList = presentAgents
    .map(([name, state]) => (state === 'installed' ? name : `${name}: ${state}`))
    .join(', ');
  return presentAgents.length > 0 && presentAgents.every(([, state]) => state === 'installed')
    ? agentList
    : `${agentList || 'none'}. Run: cavemem install`;
}

function formatStatus(status: MemoryStatus): string {
  const { project, provider, enabled, paused, database, bytes = 0, observations, kinds = {}, lastAt } = status;
  const countsByKind = Object.entries(kinds).map(([kind, count]) => `${count} ${kind}`);
  const rows = {
    Project: project,
    State: !enabled
      ? 'off. Run: cavemem config set enabled true'
      : paused
        ? 'paused. Run: cavemem on'
        : `on, provider ${provider}`,
    Stored:
      observations > 0 && lastAt
        ? `${countsByKind.join(', ')}; the last on ${new Date(lastAt).toLocaleString()}`
        : 'nothing yet',
    ...(database ? { File: `${database} (${(bytes / 1e6).toFixed(1)} MB)` } : {}),
    Search: formatSearchMode(status),
    Agents: formatAgents(status),
  };
  return Object.entries(rows)
    .map(([name, value]) => `${name.padEnd(9)}${value}`)
    .join('\n');
}

export default (command: Command) =>
  addProjectAndJsonOptions(command).action(async (options: CommonOptions) =>
    printReport(await getMemoryStatus(await resolveMemoryTarget(options)), options.json, formatStatus),
  );
