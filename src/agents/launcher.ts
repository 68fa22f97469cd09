// The interface for launching a program through the proxy. A launcher uses arguments, environment variables and
// temporary files, and never modifies the user's files.

import type { Environment } from '../config/resolve-settings.ts';
import type { ProgramIdentity } from '../config/settings.ts';

export interface Invocation {
  args: string[];
  env: Environment;
  cwd: string;
}

export type Upstream = 'anthropic' | 'openai' | 'gemini' | 'code_assist' | 'bedrock' | 'vertex';

export interface ConnectOptions {
  /** A base URL that the user configured. */
  userBaseUrl?: string;
  /** The base URL in the program's environment, if its settings take precedence over that. '' if it is unset. */
  shellBaseUrl?: string;
  /** True if `userBaseUrl` is `shellBaseUrl`, because no setting overrides it. */
  isFromShell?: boolean;
  /** The path that the program expects at the end of the provider's default base URL, such as `/v1`. */
  versionPath?: string;
  /** True if the program cannot add headers, and therefore cannot use the team proxy. */
  requiresLocalProxy?: boolean;
  /** Codex's `chatgpt_base_url`. */
  chatgptAccountUrl?: string;
}

/** The endpoint to which a program sends one provider's requests. */
export interface Endpoint {
  /** Replaces the provider's base URL. */
  url: string;
  /**
   * The team proxy's token. It is sent in a header, serves as the API key if the user has none, and is never passed as
   * an argument.
   */
  token?: string;
  /** The variables that make the program trust the endpoint's certificate. They are added to its environment. */
  trustEnv?: Environment;
}

export interface LaunchContext {
  connect(upstream: Upstream, options: ConnectOptions): Promise<Endpoint>;
  /** The MCP server that provides the retrieve tool, and the names of the environment variables that it needs. */
  mcpServer: { command: string; args: string[]; variableNames: string[] };
  /** The token count below which the agent must compact its conversation. */
  contextLimit?: number;
  /** CAVEMAN_HOME. */
  home: string;
  /** Creates an owner-only directory that is removed when the run ends. */
  createTempDirectory(): string;
  /** Registers `callback` to be called when the run ends. */
  defer(callback: () => void): void;
}

export interface LaunchPlan {
  args: string[];
  /** Added to the user's environment. */
  env: Environment;
  /** A message to print before the program starts. */
  notice?: string;
}

export interface Launcher {
  /** Whether `launch` applies `contextLimit`. */
  supportsContextLimit?: boolean;
  launch(invocation: Invocation, context: LaunchContext): Promise<LaunchPlan>;
  /**
   * Returns the variables that the program loads from its own settings. The network variables also apply to the proxy.
   */
  readConfiguredEnv?(invocation: Invocation): Environment;
  /** Returns the credentials of the program's connections, which the proxy must use in its place. */
  readIdentity?(invocation: Invocation): ProgramIdentity;
}
