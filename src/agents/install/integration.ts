// Agent-independent description of what a caveman program adds to an agent.
import type { Environment } from '../../config/resolve-settings.ts';
import type { FileTransaction } from '../../util/file-transaction.ts';

export type HookEvent = 'session-start' | 'user-prompt-submit' | 'post-tool-use' | 'post-tool-failure' | 'stop';

/**
 * A script that receives Claude Code's hook payload on stdin and responds in its hook output format. An agent with no
 * failure event reports failures as `post-tool-use`.
 */
export interface Hook {
  event: HookEvent;
  /** Arguments for Node, starting with the script path. */
  args: string[];
  /** If true, the hook runs only after shell commands. */
  shellOnly?: boolean;
}

export interface SlashCommand {
  name: string;
  description: string;
  /** `$ARGUMENTS` is replaced with the user's input. */
  prompt: string;
}

/** The components that an integration installs in one agent. */
export interface IntegrationComponents {
  hooks?: Hook[];
  /**
   * An MCP server named after the integration: the arguments for Node, and the tools that need no approval. If
   * `isRequired` is true, the agent waits for it before its first request.
   */
  server?: { args: string[]; tools: string[]; isRequired?: boolean };
  commands?: SlashCommand[];
}

/** The differences between agents that determine which components an integration can install. */
export interface AgentCapabilities {
  /** True if a hook can replace a tool's output without marking the call as failed. */
  canHookReplaceOutput?: boolean;
  /** Built-in slash commands that a custom command cannot shadow. */
  reservedCommandNames?: string[];
}

export interface Integration {
  name: string;
  getComponents(agent: string, capabilities: AgentCapabilities): IntegrationComponents;
}

/** What all changes in one transaction share. */
export interface InstallContext {
  /** True to install the integration; false to remove it. */
  shouldInstall: boolean;
  env: Environment;
  transaction: FileTransaction;
  /** Objects, arrays and files that were empty before installation. They are kept when removal empties them again. */
  preexistingEmptyPaths: Set<string>;
  /** Reports a skipped component to the user. */
  addNote(message: string): void;
}

/** One integration's changes to one agent. */
export interface Installation extends InstallContext {
  name: string;
  components: IntegrationComponents;
}

export interface Installer extends AgentCapabilities {
  /** Returns the directory that contains the user's settings for the agent. */
  getConfigDirectory(env: Environment): string;
  /** Stages the edits that reach the state given by `installation.shouldInstall`, from any previous state. */
  applyInstallation(installation: Installation): void;
  /** Throws if the user's settings disable the installed hooks. */
  assertHooksEnabled?(env: Environment): void;
}
