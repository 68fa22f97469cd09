// Builds the environment of a wrapped program. It records the values that it replaced, so that a nested run starts from
// the user's original environment and sends the user's API key to the user's custom upstream.

import { TOKEN_HEADER } from '../auth/tokens.ts';
import type { Environment } from '../config/resolve-settings.ts';
import { WRAPPED_VARIABLE } from './wrapped-variable.ts';

const PROXY_VARIABLE = /^(?:https?|all)_proxy$/i;
const LOOPBACK_HOSTS = '127.0.0.1,localhost,::1';

/**
 * Serialized in CAVEMAN_WRAPPED. For each variable, `ours` is the value that caveman set and `users` is the original
 * value.
 */
type ReplacedVariables = Record<string, { ours?: string; users?: string }>;

/** Adds the loopback hosts to NO_PROXY, so that requests for this machine are not sent to a corporate HTTP proxy. */
export function getLoopbackNoProxyEnv(env: Environment): Environment {
  const noProxyHosts = env.no_proxy || env.NO_PROXY;
  const isLoopbackExempt = /^\*$|(?:^|[,\s])127\.0\.0\.1(?:$|[,\s])/.test(noProxyHosts ?? '');
  if (isLoopbackExempt || !Object.keys(env).some((name) => PROXY_VARIABLE.test(name))) return {};
  const hosts = noProxyHosts ? `${noProxyHosts},${LOOPBACK_HOSTS}` : LOOPBACK_HOSTS;
  return { NO_PROXY: hosts, no_proxy: hosts };
}

export function createWrappedEnvironment(env: Environment, additions: Environment): Environment {
  const overrides = { ...getLoopbackNoProxyEnv(env), ...additions };
  const replaced: ReplacedVariables = {};
  for (const [name, value] of Object.entries(overrides)) replaced[name] = { ours: value, users: env[name] };
  return { ...env, ...overrides, [WRAPPED_VARIABLE]: JSON.stringify(replaced) };
}

/** Reverts each variable that an outer run set, unless it has been changed since. */
export function restoreUserEnvironment({ [WRAPPED_VARIABLE]: serialized, ...env }: Environment): Environment {
  const replaced: ReplacedVariables = serialized?.startsWith('{') ? JSON.parse(serialized) : {};
  for (const [name, { ours, users }] of Object.entries(replaced)) {
    if (env[name] !== ours) continue;
    if (users === undefined) delete env[name];
    else env[name] = users;
  }
  return env;
}

/** Appends the team proxy's `token` to the variable `name`, which lists headers as `Name: value`. */
export function getTokenHeaderEnv(env: Environment, name: string, token: string | undefined, separator = '\n') {
  return token ? { [name]: [env[name], `${TOKEN_HEADER}: ${token}`].filter(Boolean).join(separator) } : {};
}
