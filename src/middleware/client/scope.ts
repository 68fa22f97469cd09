import { TOKEN_PATTERN, type WireScope } from '../protocol.ts';
import { MiddlewareError } from './middleware-error.ts';
import { computeSha256 } from './sha256.ts';

/**
 * Identifies one conversation. A handle is valid only under the scope that created it. Each field may be any non-empty
 * string.
 */
export interface Scope {
  namespace: string;
  session_id: string;
  /** Default: `main`. */
  branch_id?: string;
  /** Default: `0`. */
  cache_epoch?: string;
}

/** Resolves to `value` if the protocol allows it, else to its hash. */
export async function normalizeScopeField(field: keyof Scope, value: unknown): Promise<string> {
  if (typeof value !== 'string' || !value) {
    throw new MiddlewareError('invalid_scope', `scope.${field} must be a non-empty string`);
  }
  return TOKEN_PATTERN.test(value) ? value : `h-${(await computeSha256(value)).slice(0, 32)}`;
}

export const toWireScope = async (scope: Scope | undefined): Promise<WireScope> => ({
  namespace: await normalizeScopeField('namespace', scope?.namespace),
  session_id: await normalizeScopeField('session_id', scope?.session_id),
  branch_id: await normalizeScopeField('branch_id', scope?.branch_id ?? 'main'),
  cache_epoch: await normalizeScopeField('cache_epoch', scope?.cache_epoch ?? '0'),
});
