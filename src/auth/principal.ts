import { OPERATOR_PRINCIPAL } from '../store/principals.ts';

export interface Quota {
  rows?: number;
  bytes?: number;
  requestsPerMinute?: number;
}

export interface Principal {
  /** Starts with `oidc:` or `mtls:` for those sources. The name of a token principal never does. */
  name: string;
  canAccessNamespace(namespace: string): boolean;
  canUseProviders: boolean;
  quota: Quota;
}

/** A principal's permissions. `*` in a namespace matches any substring. */
export interface Grant {
  namespaces: string[];
  canUseProviders: boolean;
  quota: Quota;
}

/** The principal of the shared token, and of every caller when no credential is configured. */
export const SINGLE_OPERATOR: Principal = {
  name: OPERATOR_PRINCIPAL,
  canAccessNamespace: () => true,
  canUseProviders: true,
  quota: {},
};

/** Avoids a regular expression, which backtracks catastrophically on a glob with many `*`. */
function matchesGlob(glob: string, text: string): boolean {
  const [prefix = '', ...parts] = glob.split('*');
  const suffix = parts.pop();
  if (suffix === undefined) return text === glob;
  let position = prefix.length;
  for (const part of parts) {
    const matchIndex = text.indexOf(part, position);
    if (matchIndex < 0) return false;
    position = matchIndex + part.length;
  }
  return text.startsWith(prefix) && text.endsWith(suffix) && position <= text.length - suffix.length;
}

/** A principal with no `grant` and no `claimedNamespaces` can access no namespace. */
export function createPrincipal(name: string, grant: Grant | undefined, claimedNamespaces: string[] = []): Principal {
  const globs = [...(grant?.namespaces ?? []), ...claimedNamespaces];
  return {
    name,
    canAccessNamespace: (namespace) => globs.some((glob) => matchesGlob(glob, namespace)),
    canUseProviders: grant?.canUseProviders ?? false,
    quota: grant?.quota ?? {},
  };
}
