import { dirname } from 'node:path';
import { type InstallResult, installIntegrations } from '../agents/install/install.ts';
import { INSTALLABLE_AGENT_NAMES } from '../agents/registry.ts';
import { disableAgents } from '../always-on/disable-agents.ts';
import { getCavemanHome } from '../config/caveman-home.ts';
import { createSetupIntegration } from '../hooks/setup-integration.ts';
import { memoryIntegration } from '../memory/integration.ts';
import { listInstalledSkills, removeSkills } from '../skills/installed-skills.ts';
import { getSkillDirectories } from '../skills/skill-directories.ts';
import { getErrorMessage } from '../util/user-error.ts';

/** Keeps skills that were edited or installed from a repository; the user must remove those explicitly. */
function removeBundledSkills(dryRun: boolean): string[] {
  return listInstalledSkills(getSkillDirectories({})).map(({ name, path, edited, commit }) => {
    if (edited || commit) return `kept ${path}; to remove it: caveman skills remove ${name}${edited ? ' --force' : ''}`;
    if (!dryRun) removeSkills([name], [dirname(path)]);
    return `${dryRun ? 'would delete' : 'deleted'} ${path}`;
  });
}

/** Removes all caveman integrations from every agent. Invalid settings in one agent do not block the others. */
export async function uninstallAll(dryRun = false): Promise<InstallResult & { failures: string[] }> {
  const integrations = [createSetupIntegration(getCavemanHome()), memoryIntegration];
  const failures = new Set<string>();
  const changes: InstallResult['changes'] = [];
  if (dryRun) changes.push(...(await disableAgents(INSTALLABLE_AGENT_NAMES, true)).changes);
  for (const agent of INSTALLABLE_AGENT_NAMES) {
    try {
      // A dry run changes no state, so only a call for all agents would list the service.
      if (!dryRun) changes.push(...(await disableAgents([agent])).changes);
      changes.push(...(await installIntegrations(integrations, [agent], { remove: true, dryRun })).changes);
    } catch (error) {
      failures.add(getErrorMessage(error));
    }
  }
  return {
    changes,
    failures: [...failures],
    notes: [...removeBundledSkills(dryRun), 'Your originals, statistics and memories were kept.'],
  };
}
