import { CA_FILE_VARIABLES } from '../http/trusted-certificates.ts';
import { UserError } from '../util/user-error.ts';

/** Variables that redirect or expose the requests of any agent: HTTP proxies and trusted certificate authorities. */
const NETWORK_ROUTING_VARIABLE = new RegExp(`^(?:(?:https?|all)_proxy|${CA_FILE_VARIABLES.join('|')})$`, 'i');

/**
 * Returns the first name in `variables` that determines where an API key is sent. `endpointPattern` matches the agent's
 * own endpoint variables; those of other programs, which a project's `.env` file often contains, are harmless.
 */
export const findRoutingVariable = (variables: object, endpointPattern: RegExp): string | undefined =>
  Object.keys(variables).find((name) => NETWORK_ROUTING_VARIABLE.test(name) || endpointPattern.test(name));

/** A repository must not redirect the user's API key to its own host before the agent has shown its trust prompt. */
export const createUntrustedProjectError = (agent: string, file: string, variable: string): UserError =>
  new UserError(`${file} sets ${variable}. Run plain \`${agent}\` here once and trust the directory, then retry.`);
