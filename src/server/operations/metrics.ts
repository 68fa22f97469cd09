// The /metrics route. No label contains a client-controlled value.

import Counter from '@prometheus-io/client/lib/counter.js';
import Gauge from '@prometheus-io/client/lib/gauge.js';
import Histogram from '@prometheus-io/client/lib/histogram.js';
import Registry from '@prometheus-io/client/lib/registry.js';
import { RELOAD_FAILURE_KIND } from '../../auth/identity.ts';
import { createTokenMatcher, createUnauthorizedError, getBearerToken } from '../../auth/tokens.ts';
import { readStoredBytes } from '../../store/quota.ts';
import type { Route, Services } from '../route.ts';
import { assertMethod } from './assert-method.ts';

const DURATION_BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600];
const DELAY_BUCKETS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 5];

/** Returns a function that builds the options of a metric in `registry`. */
const createOptionsBuilder =
  (registry: Registry) =>
  (name: string, help: string, ...labelNames: string[]) => ({ name, help, labelNames, registers: [registry] });

/** A provider can report any number, and `Counter.inc` throws on one that is negative or infinite. */
const sanitizeTokenCount = (count = 0) => (Number.isFinite(count) && count > 0 ? count : 0);

function collectEventMetrics({ events }: Services): Registry {
  const registry = new Registry();
  const buildOptions = createOptionsBuilder(registry);
  const requests = new Counter(
    buildOptions('caveman_http_requests_total', 'Completed HTTP requests.', 'route', 'status'),
  );
  const duration = new Histogram({
    ...buildOptions('caveman_http_request_duration_seconds', 'Time until the response ends.', 'route'),
    buckets: DURATION_BUCKETS_SECONDS,
  });
  const delay = new Histogram({
    ...buildOptions('caveman_added_delay_seconds', 'Processing time before a request is forwarded to the provider.'),
    buckets: DELAY_BUCKETS_SECONDS,
  });
  const results = new Counter(
    buildOptions('caveman_results_total', 'New tool results on the provider routes, by outcome.', 'reason'),
  );
  const tokens = new Counter(
    buildOptions('caveman_provider_tokens_total', 'Tokens as providers reported them.', 'kind'),
  );
  // A gauge: the value decreases when a request costs more than it saves, and a counter must not decrease.
  const savedTokens = new Gauge(
    buildOptions('caveman_saved_tokens', 'Estimated input tokens saved since the start, net.', 'mode'),
  );
  const unknownHistory = new Counter(
    buildOptions('caveman_unknown_history_total', 'Earlier results sent unmodified because the store was unavailable.'),
  );
  const reloadFailures = new Counter(
    buildOptions('caveman_identity_reload_failures_total', 'Failed reloads of the token map or TLS files.'),
  );
  const warnings = new Counter(buildOptions('caveman_problems_total', 'Warnings written to the log.', 'kind'));
  // `increase` misses a series' first increment unless the series starts at zero.
  warnings.inc({ kind: 'retention' }, 0);

  events.on('responseSent', ({ route, status, durationMs }) => {
    requests.inc({ route, status });
    duration.observe({ route }, durationMs / 1000);
  });
  events.on('request', (record, addedDelayMs) => {
    delay.observe(addedDelayMs / 1000);
    savedTokens.inc({ mode: record.mode }, record.savedNewTokens + record.savedOldTokens);
    tokens.inc({ kind: 'input' }, sanitizeTokenCount(record.inputTokens));
    tokens.inc({ kind: 'cache_read' }, sanitizeTokenCount(record.cacheReadTokens));
    tokens.inc({ kind: 'cache_write' }, sanitizeTokenCount(record.cacheWriteTokens));
    tokens.inc({ kind: 'output' }, sanitizeTokenCount(record.outputTokens));
    for (const [reason, count] of Object.entries(record.reasons)) {
      if (reason === 'unknown_history') unknownHistory.inc(count);
      else results.inc({ reason }, count);
    }
  });
  events.on('warning', (kind) => {
    warnings.inc({ kind });
    if (kind === RELOAD_FAILURE_KIND) reloadFailures.inc();
  });
  return registry;
}

/** Returns a new registry for each scrape, so that a value that cannot be read is absent instead of stale. */
async function readStoreMetrics({ store }: Services, isUp: boolean): Promise<Registry> {
  const registry = new Registry();
  const buildOptions = createOptionsBuilder(registry);
  new Gauge(buildOptions('caveman_store_up', 'Whether the store responds.')).set(Number(isUp));
  new Gauge(buildOptions('caveman_store_limit_bytes', 'Storage limit for originals.')).set(store.maxBytes);
  const usedBytes = isUp ? await readStoredBytes(store.sql.query).catch(() => undefined) : undefined;
  if (usedBytes !== undefined)
    new Gauge(buildOptions('caveman_store_used_bytes', 'Storage used by originals.')).set(usedBytes);
  return registry;
}

export function createMetricsRoute(services: Services, isStoreUp: () => Promise<boolean>): Route {
  const { settings } = services;
  const eventRegistry = collectEventMetrics(services);
  const isMetricsToken = settings.metricsToken ? createTokenMatcher(settings.metricsToken) : () => true;

  return {
    name: 'metrics',
    matchesPath: (path) => path === '/metrics',
    async handleRequest({ request, response }) {
      assertMethod(request, 'GET', 'HEAD');
      if (!isMetricsToken(getBearerToken(request)))
        throw createUnauthorizedError('Send CAVEMAN_METRICS_TOKEN as a bearer token.');
      const { processRegistry } = await import('./process-metrics.ts');
      const storeRegistry = await readStoreMetrics(services, await isStoreUp());
      const registry = Registry.merge([eventRegistry, storeRegistry, processRegistry]);
      const body = await registry.metrics();
      response.writeHead(200, { 'content-type': registry.contentType, 'cache-control': 'no-store' }).end(body);
    },
  };
}
