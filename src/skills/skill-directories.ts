import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { AGENTS, type AgentName, SKILL_AGENT_NAMES } from '../agents/registry.ts';

export interface InstallScope {
  /** The agents to install for. Default: SKILL_AGENT_NAMES. */
  agent?: AgentName[];
  /** Use the project in the current directory instead of the user's home directory. */
  project?: boolean;
}

/** Returns the directories from which the agents load skills. A directory that agents share is listed once. */
export function getSkillDirectories({ agent = SKILL_AGENT_NAMES, project }: InstallScope): string[] {
  const root = project ? process.cwd() : homedir();
  const directories = agent
    .flatMap((name) => AGENTS[name].skills ?? [])
    .map(({ projectDirectory, getUserDirectory }) =>
      resolve(root, !project && getUserDirectory ? getUserDirectory(process.env) : projectDirectory, 'skills'),
    );
  return [...new Set(directories)];
}
