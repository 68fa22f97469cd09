// Route paths and response types shared by the team proxy and its remote clients.

export const WHOAMI_PATH = '/caveman/v1/whoami';

/** Followed by a `ccr_` handle. */
export const ORIGINALS_PATH = '/caveman/v1/originals/';

/** Takes `since`, in epoch milliseconds. The response is the caller's part of `caveman stats --json`. */
export const STATS_PATH = '/caveman/v1/stats';

export interface WhoamiResponse {
  principal: string;
  /** Whether the credential is authorized for the provider routes. */
  providers: boolean;
  mode: string;
  version: string;
  /** The proxy's protect rules, as `KEY: GLOB`. Absent if it has none. */
  protect?: string[];
}
