// The interface for routing an agent through the proxy permanently, by editing its user settings.
import type { SettingOverride } from './install/setting-overrides.ts';
import type { Invocation, LaunchContext } from './launcher.ts';

export interface RoutingPlan {
  overrides: SettingOverride[];
  /** Tells the user which of the agent's requests still bypass the proxy. */
  notice?: string;
}

export interface Enabler {
  /** Calls `connect` for each base URL that `invocation` would use. Throws if the agent's requests cannot be routed. */
  planRouting(invocation: Invocation, connect: LaunchContext['connect']): Promise<RoutingPlan>;
  /** Returns the override that sets the agent's compaction threshold for `contextLimit` tokens. */
  planContextLimit?(invocation: Invocation, contextLimit: number): SettingOverride;
  /** Returns the override that shows the output of Node run with `args`, and the current status line. */
  planStatusLine?(invocation: Invocation, args: string[]): { override: SettingOverride; currentValue: unknown };
}
