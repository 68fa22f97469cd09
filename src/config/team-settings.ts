import { parseDuration } from '../util/parse-duration.ts';
import {
  createEnumParser,
  createRangeParser,
  defineSetting,
  parseBoolean,
  parseList,
  parseNonNegativeInteger,
  parseString,
} from './setting.ts';

const MIN_TOKEN_BYTES = 16;
const OIDC_ALGORITHMS = ['RS256', 'ES256'] as const;

function parseToken(raw: unknown): string {
  if (parseString(raw).length >= MIN_TOKEN_BYTES && /^[!-~]+$/.test(parseString(raw))) return parseString(raw);
  throw new Error(
    `expected ${MIN_TOKEN_BYTES} or more visible ASCII characters. Generate a token with \`openssl rand -hex 32\``,
  );
}

/** The last use of stored data is recorded only once an hour. */
const MIN_RETENTION_MS = 2 * 3_600_000;

function parseRetention(raw: unknown): number {
  const retentionMs = /^\d+(?:\.\d+)? ?[smhdw]$/i.test(String(raw).trim()) ? parseDuration(String(raw)) : 0;
  if (retentionMs >= MIN_RETENTION_MS) return retentionMs;
  throw new Error('expected a duration of 2h or more, such as 12h or 30d');
}

/** The URL is not normalized, because a token's issuer must match it exactly. */
function parseHttpsUrl(raw: unknown): string {
  if (URL.parse(parseString(raw))?.protocol === 'https:' && !parseString(raw).includes('#')) return parseString(raw);
  throw new Error('expected a URL that starts with https://');
}

const defineOptional = (key: string, description: string, parse = parseString) =>
  defineSetting({ key, env: `CAVEMAN_${key.replace('.', '_').toUpperCase()}`, description, default: undefined, parse });

const defineSecret = (key: string, description: string, parse = parseString) => ({
  ...defineOptional(key, description, parse),
  secret: true,
});

export const teamSettings = {
  authToken: defineSecret(
    'auth_token',
    "The token that a team shares. Its holders may use the server's provider keys.",
    parseToken,
  ),
  metricsToken: defineSecret('metrics_token', 'If set, `/metrics` requires it as a bearer token.', parseToken),
  tlsCertFile: defineOptional('tls.cert_file', "The listener's certificate chain, in PEM. Reloaded when it changes."),
  tlsKeyFile: defineOptional('tls.key_file', 'The private key of that certificate, in PEM.'),
  tlsClientCaFile: defineOptional(
    'tls.client_ca_file',
    'The certificate authorities whose client certificates identify principals, in PEM.',
  ),
  tlsClientCnFallback: defineSetting({
    key: 'tls.client_cn_fallback',
    env: 'CAVEMAN_TLS_CLIENT_CN_FALLBACK',
    description: 'Whether a client certificate with no URI or DNS name is identified by its subject CN.',
    default: false,
    parse: parseBoolean,
  }),
  tokenMapFile: defineOptional(
    'middleware.token_map_file',
    'A YAML file of principals with their token hashes, namespaces and quotas. Reloaded on change and on SIGHUP.',
  ),
  oidcIssuer: defineOptional(
    'middleware.oidc_issuer',
    'The OIDC issuer whose tokens identify principals.',
    parseHttpsUrl,
  ),
  oidcAudience: defineOptional('middleware.oidc_audience', 'The audience that those tokens must have.'),
  oidcJwksUrl: defineOptional(
    'middleware.oidc_jwks_url',
    "The URL of the issuer's signing keys. If unset, it is read from the issuer's discovery document.",
    parseHttpsUrl,
  ),
  oidcAlgorithms: defineSetting({
    key: 'middleware.oidc_algorithms',
    env: 'CAVEMAN_MIDDLEWARE_OIDC_ALGORITHMS',
    description: 'The accepted signature algorithms: `RS256`, `ES256` or both.',
    default: [...OIDC_ALGORITHMS],
    parse: (raw) => parseList(raw).map(createEnumParser(...OIDC_ALGORITHMS)),
  }),
  oidcPrincipalClaim: defineSetting({
    key: 'middleware.oidc_principal_claim',
    env: 'CAVEMAN_MIDDLEWARE_OIDC_PRINCIPAL_CLAIM',
    description: 'The claim that identifies the principal.',
    default: 'sub',
    parse: parseString,
  }),
  oidcNamespacesClaim: defineOptional(
    'middleware.oidc_namespaces_claim',
    "The claim that lists a principal's namespaces, in addition to those of its entry in the token map.",
  ),
  oidcClockSkewSeconds: defineSetting({
    key: 'middleware.oidc_clock_skew_seconds',
    env: 'CAVEMAN_MIDDLEWARE_OIDC_CLOCK_SKEW_SECONDS',
    description: 'The tolerated clock skew between the issuer and the proxy.',
    default: 60,
    parse: parseNonNegativeInteger,
  }),
  databaseUrl: defineSecret(
    'middleware.database_url',
    'The URL of a Postgres database that replicas share, instead of the local file. A remote host requires `sslmode`.',
  ),
  databaseWaitMs: defineSetting({
    key: 'middleware.database_wait_ms',
    env: 'CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS',
    description:
      'How long after the start of a Postgres outage requests wait for recovery before they continue without the database.',
    default: 5000,
    parse: createRangeParser(0, 600_000),
  }),
  encryptionKey: defineSecret(
    'middleware.encryption_key',
    'Keys of 32 bytes in base64, comma-separated. The first encrypts originals and replacement text; any decrypts.',
  ),
  encryptionKeyFile: defineOptional('middleware.encryption_key_file', 'A file of such keys, one per line.'),
  retentionMs: defineSetting({
    key: 'retention',
    env: 'CAVEMAN_RETENTION',
    description:
      "The proxy deletes the provider routes' originals and replacements that are unused for this long, such as `30d`.",
    default: undefined,
    parse: parseRetention,
  }),
  drainSeconds: defineSetting({
    key: 'drain_seconds',
    env: 'CAVEMAN_DRAIN_SECONDS',
    description: 'How long in-flight responses may take to finish after SIGTERM.',
    default: 600,
    parse: createRangeParser(0, 86_400),
  }),
  telemetryReceiver: defineSetting({
    key: 'telemetry_receiver',
    env: 'CAVEMAN_TELEMETRY_RECEIVER',
    description: "Whether the proxy stores the usage events that the team's CLIs post to `/caveman/v1/telemetry`.",
    default: false,
    parse: parseBoolean,
  }),
};
