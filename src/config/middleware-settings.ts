import { type Mode, parseMode } from './proxy-settings.ts';
import { defineSetting, parseNonNegativeInteger } from './setting.ts';

const MIB = 1024 * 1024;
const DAY_SECONDS = 86_400;
/** The maximum delay that `setTimeout` accepts. */
const MAX_LIMIT = 2 ** 31 - 1;

function parsePositiveInteger(raw: unknown): number {
  const value = parseNonNegativeInteger(raw);
  if (value < 1 || value > MAX_LIMIT) throw new Error(`expected an integer from 1 to ${MAX_LIMIT}`);
  return value;
}

const defineLimit = <Default extends number | undefined>(name: string, description: string, defaultValue: Default) =>
  defineSetting<number, Default>({
    key: `middleware.${name}`,
    env: `CAVEMAN_MIDDLEWARE_${name.toUpperCase()}`,
    description,
    default: defaultValue,
    parse: parsePositiveInteger,
  });

export const middlewareSettings = {
  middlewareMode: defineSetting<Mode, undefined>({
    key: 'middleware.mode',
    env: 'CAVEMAN_MIDDLEWARE_MODE',
    description: '`compress` or `record`, for the middleware only. If unset, the middleware uses `mode`.',
    default: undefined,
    parse: parseMode,
  }),
  middlewareRetentionSeconds: defineLimit(
    'retention_seconds',
    'How long a scope is retained after its last use.',
    DAY_SECONDS,
  ),
  middlewareMaxRetentionSeconds: defineLimit(
    'max_retention_seconds',
    'The maximum lifetime of a scope, regardless of use.',
    7 * DAY_SECONDS,
  ),
  middlewareDeadlineMs: defineLimit(
    'deadline_ms',
    'The deadline for `optimize`. Results that miss it pass through unmodified.',
    500,
  ),
  middlewareRetrieveDeadlineMs: defineLimit(
    'retrieve_deadline_ms',
    'The deadline for the other middleware routes.',
    5000,
  ),
  middlewareRequestBytes: defineLimit('request_bytes', 'The maximum body size of a middleware request.', 8 * MIB),
  middlewareSegmentBytes: defineLimit(
    'segment_bytes',
    'The maximum size of a result that the middleware routes compress.',
    2 * MIB,
  ),
  middlewareQueueDepth: defineLimit(
    'queue_depth',
    'The maximum number of concurrent `optimize` requests per principal. The other routes share a separate limit of the same size.',
    64,
  ),
  middlewareRequestsPerMinute: defineLimit(
    'quota_requests_per_minute',
    'Middleware requests per minute for each principal whose quota sets no rate, counted per replica.',
    undefined,
  ),
};
