import { parse } from 'node:path';
import type { Enabler } from '../agents/enabler.ts';
import type { Invocation } from '../agents/launcher.ts';
import { AGENTS, type AgentName } from '../agents/registry.ts';
import { restoreUserEnvironment } from '../agents/run-environment.ts';
import { getCavemanHome } from '../config/caveman-home.ts';
import { restoreBaseUrl } from '../server/always-on-url.ts';
import { UserError } from '../util/user-error.ts';

/** The variables with which a user keeps several configurations of one agent. */
export const CONFIG_DIRECTORY_VARIABLE = /^(?:CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|XDG_CONFIG_HOME)$/;

export async function loadEnabler(agent: AgentName): Promise<Enabler> {
  const module = await AGENTS[agent].loadEnabler?.();
  if (!module) throw new UserError(`${AGENTS[agent].title} cannot be enabled. Run \`caveman ${agent}\`.`);
  return module.default;
}

/**
 * Describes a plain start of an agent in `cwd`, without the variables that caveman set in this shell. In the default,
 * the root directory, no project's settings apply.
 */
export function createPlainInvocation(cwd = parse(process.cwd()).root): Invocation {
  const env = restoreUserEnvironment(process.env);
  const entries = Object.entries(env)
    .map(([name, value]) => [name, restoreBaseUrl(value, 'shell', getCavemanHome(env))])
    .filter(([, value]) => value !== undefined);
  return { args: [], env: Object.fromEntries(entries), cwd };
}
