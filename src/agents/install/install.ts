// Adds integrations to agents' settings, or removes them. Either every file is changed or none is.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getCavemanHome } from '../../config/caveman-home.ts';
import { parseJsonc } from '../../config/editors/read-jsonc.ts';
import { getArrayAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { applyFileChanges, createFileTransaction, type FileChange } from '../../util/file-transaction.ts';
import { UserError } from '../../util/user-error.ts';
import { findExecutable } from '../find-executable.ts';
import { AGENTS, type AgentName, INSTALLABLE_AGENT_NAMES } from '../registry.ts';
import type { InstallContext, Installer, Integration } from './integration.ts';

const INSTALL_STATE = { file: 'caveman-ts.installed.json', version: 1 };

export interface InstallOptions {
  remove?: boolean;
  dryRun?: boolean;
  env?: Environment;
}

export interface InstallResult {
  changes: FileChange[];
  notes: string[];
}

export async function loadInstaller(agent: AgentName): Promise<Installer> {
  const module = await AGENTS[agent].loadInstaller?.();
  if (!module) throw new UserError(`${AGENTS[agent].title} does not support integrations.`);
  return module.default;
}

/** Returns the installable agents that are on PATH or have a config directory. */
export async function detectInstalledAgents(env: Environment = process.env): Promise<AgentName[]> {
  const installers = await Promise.all(INSTALLABLE_AGENT_NAMES.map(loadInstaller));
  const hasConfigDirectory = installers.map((installer) => existsSync(installer.getConfigDirectory(env)));
  return INSTALLABLE_AGENT_NAMES.filter((name, index) => hasConfigDirectory[index] || findExecutable(name, env));
}

/** Parses the install state file. Throws if its `version` is newer than this release supports. */
function parsePreexistingEmptyPaths(text: string, statePath: string): Set<string> {
  const state = parseJsonc(text, statePath);
  if (Number(state.version) > INSTALL_STATE.version) {
    throw new UserError(
      `${statePath} was written by a newer caveman-ts (format ${state.version}). Upgrade this installation.`,
    );
  }
  return new Set(getArrayAt(state, 'usersEmpties').map(String));
}

/**
 * Applies the edits that `stageEdits` stages. It may return more files to write, by path; those are caveman's own
 * records, which are not reported as changes.
 */
export function runInstallTransaction(
  { remove = false, dryRun = false, env = process.env }: InstallOptions,
  stageEdits: (context: InstallContext) => Record<string, string | undefined> | undefined,
): InstallResult {
  const transaction = createFileTransaction();
  const statePath = join(getCavemanHome(env), INSTALL_STATE.file);
  const preexistingEmptyPaths = parsePreexistingEmptyPaths(transaction.read(statePath) ?? '', statePath);
  const notes: string[] = [];
  const addNote = (message: string) => void notes.push(message);
  const recordFiles = stageEdits({ shouldInstall: !remove, env, transaction, preexistingEmptyPaths, addNote });

  const changes = transaction.getChanges();
  for (const [path, text] of Object.entries(recordFiles ?? {})) transaction.write(path, text);
  const serializedState = JSON.stringify({ version: INSTALL_STATE.version, usersEmpties: [...preexistingEmptyPaths] });
  transaction.write(statePath, preexistingEmptyPaths.size > 0 ? serializedState : undefined);
  if (!dryRun) applyFileChanges(transaction.getChanges());
  return { changes, notes };
}

export const stageIntegration = (
  { name, getComponents }: Integration,
  agent: AgentName,
  installer: Installer,
  context: InstallContext,
): void => installer.applyInstallation({ ...context, name, components: getComponents(agent, installer) });

export async function installIntegrations(
  integrations: Integration[],
  agents: readonly AgentName[],
  options: InstallOptions = {},
): Promise<InstallResult> {
  // Loaded first, so that the transaction reads and writes its files without yielding.
  const targets = await Promise.all(agents.map(async (agent) => ({ agent, installer: await loadInstaller(agent) })));
  return runInstallTransaction(options, (context) => {
    for (const { agent, installer } of targets)
      for (const integration of integrations) stageIntegration(integration, agent, installer, context);
  });
}

/**
 * `outdated` means partially installed, or referring to another Node or another copy of the package. Reinstalling fixes
 * it.
 */
export async function getInstallState(
  integration: Integration,
  agent: AgentName,
  env: Environment = process.env,
): Promise<'installed' | 'outdated' | 'absent'> {
  const countChanges = async (remove: boolean) =>
    (await installIntegrations([integration], [agent], { remove, dryRun: true, env })).changes.length;
  if (!(await countChanges(true))) return 'absent';
  return (await countChanges(false)) ? 'outdated' : 'installed';
}
