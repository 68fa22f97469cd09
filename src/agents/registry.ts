// The only list of the supported coding agents. Commands, help text and telemetry derive theirs from it.
import { UserError } from '../util/user-error.ts';
import type { Agent } from './agent.ts';
import aider from './aider/agent.ts';
import claude from './claude/agent.ts';
import codex from './codex/agent.ts';
import gemini from './gemini/agent.ts';
import opencode from './opencode/agent.ts';

/** Keyed by the name of the agent's executable, in the order that help text lists them. */
const REGISTRY = { claude, codex, gemini, opencode, aider };

export type AgentName = keyof typeof REGISTRY;

export const AGENTS: Record<AgentName, Agent> = REGISTRY;
export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];
export const INSTALLABLE_AGENT_NAMES = AGENT_NAMES.filter((name) => AGENTS[name].loadInstaller);
export const ENABLEABLE_AGENT_NAMES = AGENT_NAMES.filter((name) => AGENTS[name].loadEnabler);
export const HISTORY_AGENT_NAMES = AGENT_NAMES.filter((name) => AGENTS[name].loadHistoryReader);
export const SKILL_AGENT_NAMES = AGENT_NAMES.filter((name) => AGENTS[name].skills);

export const isAgentName = (name: string): name is AgentName => Object.hasOwn(AGENTS, name);

export function parseAgentName(text: string, supportedNames: readonly AgentName[]): AgentName {
  const name = supportedNames.find((candidate) => candidate === text.toLowerCase());
  if (!name)
    throw new UserError(`This command does not support the agent "${text}". Choose from ${supportedNames.join(', ')}.`);
  return name;
}
