import {
  createEnumParser,
  defineSetting,
  parseHttpUrl,
  parseList,
  parseNonNegativeInteger,
  parseString,
} from './setting.ts';

export const MODES = ['compress', 'record', 'pixel'] as const;
export type Mode = (typeof MODES)[number];

/**
 * An unknown mode falls back to `record` with a warning: it must neither enable compression by accident nor stop an
 * agent.
 */
export function parseMode(raw: unknown): Mode {
  const mode = MODES.find((name) => name === parseString(raw).toLowerCase());
  if (!mode)
    console.error(`caveman: unknown mode "${parseString(raw)}", using "record". The modes are ${MODES.join(', ')}.`);
  return mode ?? 'record';
}

export type CheckpointPolicy = 'auto' | 'expired' | 'off';

export interface Address {
  host: string;
  port: number;
}

function parseAddress(raw: unknown): Address {
  const match = /^(?:(?:\[(.+)\]|([^:/]*)):)?(\d{1,5})$/.exec(parseString(raw));
  if (!match || Number(match[3]) > 65535) throw new Error('expected HOST:PORT, such as 127.0.0.1:8787');
  return { host: (match[1] ?? match[2] ?? '127.0.0.1') || '0.0.0.0', port: Number(match[3]) };
}

export const formatAddress = ({ host, port }: Address): string => `${host.includes(':') ? `[${host}]` : host}:${port}`;

function parseUpstreamProxy(raw: unknown): string {
  const keyword = parseString(raw).toLowerCase();
  if (keyword === 'env') return keyword;
  return keyword === 'off' || keyword === 'false' ? 'off' : parseHttpUrl(raw);
}

export const proxySettings = {
  listen: defineSetting({
    key: 'listen',
    env: 'CAVEMAN_LISTEN',
    description: 'The address that the proxy listens on. A non-loopback address requires an inbound credential.',
    default: { host: '127.0.0.1', port: 8787 },
    parse: parseAddress,
  }),
  mode: defineSetting({
    key: 'mode',
    env: 'CAVEMAN_MODE',
    description:
      '`compress` compresses results; `record` measures and creates no new replacements; `pixel` may also send pages as images.',
    default: 'compress' as Mode,
    parse: parseMode,
  }),
  checkpoints: defineSetting({
    key: 'context.checkpoints',
    env: 'CAVEMAN_CHECKPOINTS',
    description:
      'When old tool results are evicted: `auto` whenever it lowers the bill, `expired` only after the prompt cache has expired, or `off`.',
    default: 'auto' as CheckpointPolicy,
    // YAML 1.1 tools rewrite `off` as `false`.
    parse: (raw) => createEnumParser('auto', 'expired', 'off')(raw === false ? 'off' : raw),
  }),
  disabledTransforms: defineSetting({
    key: 'transforms.disabled',
    env: 'CAVEMAN_DISABLED_TRANSFORMS',
    description: 'Names of transforms that are never applied to new results.',
    default: [] as string[],
    parse: (raw) => parseList(raw).map((name) => name.toLowerCase()),
  }),
  deadlineMs: defineSetting({
    key: 'deadline_ms',
    env: 'CAVEMAN_DEADLINE_MS',
    description: 'The deadline for compressing a large result. A result that misses it passes through unmodified.',
    default: 5000,
    parse: parseNonNegativeInteger,
  }),
  ccrMaxBytes: defineSetting({
    key: 'ccr.max_bytes',
    env: 'CAVEMAN_CCR_MAX_BYTES',
    description:
      'The storage quota for originals and replacements, measured after compression. When it is reached, nothing more is omitted, and a result passes through unless its lossless replacement fits.',
    default: 512 * 1024 * 1024,
    parse: parseNonNegativeInteger,
  }),
  anthropicBaseUrl: defineSetting({
    key: 'providers.anthropic.base_url',
    env: 'CAVEMAN_ANTHROPIC_BASE_URL',
    description: 'The base URL for Anthropic requests.',
    default: 'https://api.anthropic.com',
    parse: parseHttpUrl,
  }),
  ssrfAllowlist: defineSetting({
    key: 'ssrf_allowlist',
    env: 'CAVE_SSRF_ALLOWLIST',
    description: 'Private or loopback upstreams that may be reached, each as `HOST`, `HOST:PORT` or a CIDR range.',
    default: [] as string[],
    parse: parseList,
  }),
  upstreamProxy: defineSetting({
    key: 'upstream_proxy',
    env: 'CAVEMAN_UPSTREAM_PROXY',
    description:
      'Outbound proxy: a URL, `off`, or `env` for `HTTPS_PROXY` and `HTTP_PROXY`. `NO_PROXY` always applies.',
    default: 'env',
    parse: parseUpstreamProxy,
  }),
  caBundle: defineSetting({
    key: 'ca_bundle',
    env: 'CAVEMAN_CA_BUNDLE',
    description: 'A PEM file of certificate authorities to trust upstream, in addition to the default ones.',
    default: undefined,
    parse: parseString,
  }),
};
