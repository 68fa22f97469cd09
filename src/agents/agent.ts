// The description of one coding agent. Every command loads all descriptions, so the agent's code is behind loaders.
import type { Environment } from '../config/resolve-settings.ts';
import type { Enabler } from './enabler.ts';
import type { HistoryReader } from './history/history.ts';
import type { Installer } from './install/integration.ts';
import type { Launcher } from './launcher.ts';

export interface Agent {
  title: string;
  /** The shell command that installs the agent itself. */
  installCommand: string;
  /** Matches the User-Agent header of the agent's requests. */
  userAgentPattern: RegExp;
  /** The arguments that resume an earlier session, in addition to the long options that most agents share. */
  shortResumeFlags?: string[];
  /** Omitted if the agent does not load skills. */
  skills?: {
    /** The directory that contains `skills/`, relative to the project root. */
    projectDirectory: string;
    /** Returns the user-level directory that contains `skills/`. Default: `projectDirectory` in the home directory. */
    getUserDirectory?(env: Environment): string;
  };
  loadLauncher(): Promise<{ default: Launcher }>;
  /** Provides `caveman enable` for the agent. It requires `loadInstaller`. */
  loadEnabler?(): Promise<{ default: Enabler }>;
  /** Enables `caveman setup`, `init`, `doctor` and `uninstall` for the agent. */
  loadInstaller?(): Promise<{ default: Installer }>;
  /** Enables `caveman learn` for the agent. */
  loadHistoryReader?(): Promise<{ default: HistoryReader }>;
}
