// The record of what `caveman enable` did. It exists while at least one agent is enabled.
import { join } from 'node:path';
import type { AppliedOverride } from '../agents/install/setting-overrides.ts';
import type { AgentName } from '../agents/registry.ts';
import type { Address } from '../config/proxy-settings.ts';
import type { Environment } from '../config/resolve-settings.ts';
import { parseRecord } from '../util/parse-record.ts';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';

const STATE_VERSION = 1;

export interface EnabledAgent {
  overrides: AppliedOverride[];
  /** True if `caveman setup` had installed the MCP server, which `disable` then keeps. */
  hadServer: boolean;
  /** The network variables in the agent's own settings. */
  env: Environment;
  /** For each config directory that was enabled, the variables that select it. */
  directoryEnvs: Environment[];
}

export interface AlwaysOnState {
  port: number;
  /** The paths of Node and of the entry script that run the proxy. */
  command: [node: string, script: string];
  /** The settings and network variables of the shell that ran `enable`. A service has no shell. */
  env: Environment;
  agents: Partial<Record<AgentName, EnabledAgent>>;
  /** True if the user's service manager starts the proxy at login. */
  hasService: boolean;
}

export const getStatePath = (home: string): string => join(home, 'caveman-ts.always-on.json');

export const serializeState = (state: AlwaysOnState | undefined): string | undefined =>
  state && `${JSON.stringify({ ...state, version: STATE_VERSION }, null, 2)}\n`;

export function readState(home: string): AlwaysOnState | undefined {
  const path = getStatePath(home);
  const text = readTextFile(path);
  if (text === undefined) return undefined;
  const state = parseRecord(text);
  if (state?.version === STATE_VERSION) return state as unknown as AlwaysOnState;
  throw new UserError(
    Number(state?.version) > STATE_VERSION
      ? `${path} was written by a newer caveman-ts (format ${state?.version}). Upgrade this installation.`
      : `${path} is damaged. Delete it, and run \`caveman disable\`.`,
  );
}

export const getProxyAddress = ({ port }: Pick<AlwaysOnState, 'port'>): Address => ({ host: '127.0.0.1', port });

export const getProxyEnv = ({ env, agents }: AlwaysOnState): Environment =>
  Object.assign({}, env, ...Object.values(agents).map((agent) => agent.env));
