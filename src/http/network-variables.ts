import type { Environment } from '../config/resolve-settings.ts';
import { CA_FILE_VARIABLES } from './trusted-certificates.ts';

/** The variables that determine how the outbound client reaches a host. */
export const NETWORK_VARIABLE = new RegExp(`^(?:(?:https?|no)_proxy|${CA_FILE_VARIABLES.join('|')})$`, 'i');

export const pickVariables = (env: Environment, pattern: RegExp): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => pattern.test(name)));
