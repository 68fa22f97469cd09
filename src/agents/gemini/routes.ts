// How each of Gemini CLI's auth types reaches the proxy.

import { getValueAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { UserError } from '../../util/user-error.ts';
import { hasOption } from '../command-line-options.ts';
import type { Upstream } from '../launcher.ts';

export const API_KEY_AUTH_TYPE = 'gemini-api-key';

/** The upstream and the base URL variable for each auth type. Any other auth type is a Google login. */
const ROUTES_BY_AUTH_TYPE: Record<string, [Upstream, string]> = {
  [API_KEY_AUTH_TYPE]: ['gemini', 'GOOGLE_GEMINI_BASE_URL'],
  gateway: ['gemini', 'GOOGLE_GEMINI_BASE_URL'],
  'vertex-ai': ['vertex', 'GOOGLE_VERTEX_BASE_URL'],
};
const GOOGLE_LOGIN_ROUTE: [Upstream, string] = ['code_assist', 'CODE_ASSIST_ENDPOINT'];

function isSandboxEnabled(args: string[], env: Environment, setting: unknown): boolean {
  if (env.GEMINI_SANDBOX) return !/^(?:0|false)$/i.test(env.GEMINI_SANDBOX);
  return hasOption(args, '-s', '--sandbox') || (Boolean(setting) && getValueAt(setting, 'enabled') !== false);
}

export function assertSandboxDisabled(args: string[], env: Environment, settings: JsonObject): void {
  if (isSandboxEnabled(args, env, getValueAt(settings, 'tools', 'sandbox'))) {
    throw new UserError(
      "Gemini CLI's sandbox cannot reach the proxy. Set GEMINI_SANDBOX=false, or run plain `gemini`.",
    );
  }
}

export const getRoute = (authType: string | undefined): [Upstream, string] =>
  ROUTES_BY_AUTH_TYPE[authType ?? ''] ?? GOOGLE_LOGIN_ROUTE;
