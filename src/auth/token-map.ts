// Parses the operator's token map file. Any unknown key or invalid entry rejects the entire file.
import { parseBoolean, parseList, parseNonNegativeInteger, parseString } from '../config/setting.ts';
import { parseYaml } from '../config/settings.ts';
import { isRecord, type JsonObject } from '../util/is-record.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { createPrincipal, type Grant, type Principal, SINGLE_OPERATOR } from './principal.ts';

const SOURCE_PREFIX = /^(?:oidc|mtls):/i;
const PREFIXED_NAME = /^(?:oidc:https:\/\/[^#]+#|mtls:(?:uri|dns|cn):)./;
const TOKEN_PRINCIPAL_NAME = /^[\w.:/@-]{1,128}$/;
const NAMESPACE_GLOB = /^[\w.:/*-]{1,256}$/;

export interface TokenMap {
  principalsByTokenHash: Map<string, Principal>;
  /** Grants by principal name, looked up for OIDC and client certificate principals. */
  grants: Map<string, Grant>;
}

export const EMPTY_TOKEN_MAP: TokenMap = { principalsByTokenHash: new Map(), grants: new Map() };

/** Throws on a key outside `allowedKeys`: a misspelled key would otherwise silently remove a limit. */
function parseFields(value: unknown, allowedKeys: string[]): JsonObject {
  if (!isRecord(value)) throw new Error(`expected the keys ${allowedKeys.join(', ')}`);
  const fields = Object.entries(value).map(([key, field]) => [key.toLowerCase(), field ?? undefined] as const);
  if (fields.some(([key]) => !allowedKeys.includes(key)))
    throw new Error(`found a key other than ${allowedKeys.join(', ')}`);
  return Object.fromEntries(fields);
}

function parseQuotaLimit(raw: unknown): number | undefined {
  if (raw === undefined) return undefined;
  if (parseNonNegativeInteger(raw) === 0) throw new Error('a quota must be 1 or more; omit it for no limit');
  return parseNonNegativeInteger(raw);
}

/** Throws for an invalid entry. Error messages never quote a value, which may be a token pasted by mistake. */
export function parseTokenMapEntry(raw: unknown): Grant & { name: string; hashes: string[] } {
  const fields = parseFields(raw, ['name', 'namespaces', 'providers', 'token_sha256', 'quota']);
  const name = parseString(fields.name ?? '');
  const namespaces = parseList(fields.namespaces ?? []);
  const canUseProviders = parseBoolean(fields.providers ?? false);
  const hashes = parseList(fields.token_sha256 ?? []).map((hash) => hash.toLowerCase());
  const quota = parseFields(fields.quota ?? {}, ['rows', 'bytes', 'requests_per_minute']);

  if (SOURCE_PREFIX.test(name)) {
    if (hashes.length > 0) throw new Error('a name that starts with oidc: or mtls: cannot have a token');
    if (!PREFIXED_NAME.test(name)) {
      throw new Error('expected oidc:ISSUER#SUBJECT, mtls:uri:URI, mtls:dns:NAME or mtls:cn:NAME as the name');
    }
  } else if (!TOKEN_PRINCIPAL_NAME.test(name)) throw new Error('expected a name of letters, digits and . _ : / @ -');
  if (name === SINGLE_OPERATOR.name) throw new Error(`${name} is reserved for the shared token; choose another name`);
  if (!namespaces.every((glob) => NAMESPACE_GLOB.test(glob))) {
    throw new Error('expected namespaces of letters, digits and . _ : / -, with * as a wildcard');
  }
  if (!hashes.every((hash) => /^[0-9a-f]{64}$/.test(hash))) {
    throw new Error('token_sha256 must be the 64-digit hex hash that `caveman token new` prints, not the token');
  }
  const [rows, bytes, requestsPerMinute] = [quota.rows, quota.bytes, quota.requests_per_minute].map(parseQuotaLimit);
  return { name, namespaces, canUseProviders, hashes, quota: { rows, bytes, requestsPerMinute } };
}

export async function parseTokenMap(source: string, path: string): Promise<TokenMap> {
  const content = await parseYaml(source, path);
  const tokenMap: TokenMap = { principalsByTokenHash: new Map(), grants: new Map() };
  let location = '';
  try {
    const { principals } = parseFields(content, ['principals']);
    if (!Array.isArray(principals)) throw new Error('expected a list under principals; use [] for an empty list');
    for (const [index, raw] of principals.entries()) {
      if (raw === null) continue;
      location = `, principal ${index + 1}`;
      const { name, hashes, ...grant } = parseTokenMapEntry(raw);
      if (tokenMap.grants.has(name))
        throw new Error('duplicate name; list all token hashes of a principal in one entry');
      if (hashes.some((hash) => tokenMap.principalsByTokenHash.has(hash)))
        throw new Error('duplicate token_sha256; an earlier principal has the same hash');
      tokenMap.grants.set(name, grant);
      for (const hash of hashes) tokenMap.principalsByTokenHash.set(hash, createPrincipal(name, grant));
    }
  } catch (error) {
    throw new UserError(`${path}${location}: ${getErrorMessage(error)}.`);
  }
  return tokenMap;
}
