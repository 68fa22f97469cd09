// Runs the proxy in the foreground until SIGTERM or SIGINT.
import type { Settings } from '../../config/settings.ts';
import { verifyEncryptionKey, WrongKeyError } from '../../store/encryption/verify-key.ts';
import { DatabaseUnavailableError } from '../../store/postgres/outage-monitor.ts';
import { limitHeapGrowth } from '../../util/limit-heap-growth.ts';
import { VERSION } from '../../util/version.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import { type ProxyOptions, type RunningProxy, startProxy } from '../start-proxy.ts';
import { warmUpEngine } from '../warm-up.ts';

/** Without this interval, an outage would log the same warning for every request. */
const DUPLICATE_WARNING_INTERVAL_MS = 10_000;
const STOP_SIGNALS = ['SIGTERM', 'SIGINT'];

function waitForStopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const onSignal = () => {
      // With the handlers removed, a second signal terminates the process immediately.
      for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
      resolve();
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  });
}

function suppressDuplicateWarnings(writeWarning: (kind: string, message: string) => void) {
  const lastWarnings = new Map<string, { message: string; timestampMs: number }>();
  return (kind: string, message: string) => {
    const previous = lastWarnings.get(kind);
    if (previous?.message === message && Date.now() - previous.timestampMs < DUPLICATE_WARNING_INTERVAL_MS) return;
    lastWarnings.set(kind, { message, timestampMs: Date.now() });
    writeWarning(kind, message);
  };
}

/**
 * A wrong encryption key, or a Postgres server that rejects the connection, fails startup, which halts a bad rollout.
 * Any other fault only causes a warning.
 */
async function checkDatabase({ services }: RunningProxy): Promise<void> {
  await verifyEncryptionKey(services.store).catch((error) => {
    const isRejected = services.store.sql.name === 'postgres' && !(error instanceof DatabaseUnavailableError);
    if (isRejected || error instanceof WrongKeyError) throw error;
    emitStoreWarning(services, error);
  });
}

function isTracingEnabled({ env }: Settings): boolean {
  const isDisabled =
    /^true$/i.test(env.OTEL_SDK_DISABLED?.trim() ?? '') || !/\botlp\b/i.test(env.OTEL_TRACES_EXPORTER || 'otlp');
  return !isDisabled && Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT);
}

/** With `onListening`, output is human-readable, and JSON is logged only if an inbound credential is configured. */
export async function serveProxy(
  settings: Settings,
  options: ProxyOptions,
  onListening?: (proxy: RunningProxy) => void,
): Promise<void> {
  limitHeapGrowth();
  const stopSignal = waitForStopSignal();
  const loggerModule = onListening ? undefined : await import('./json-logger.ts');
  const tracingModule = isTracingEnabled(settings) ? await import('./tracing.ts') : undefined;
  await using cleanup = new AsyncDisposableStack();
  const proxy = await startProxy(settings, options);
  const { events, identity, store } = proxy.services;
  try {
    const logger = (
      loggerModule ?? (identity.hasCredential ? await import('./json-logger.ts') : undefined)
    )?.createJsonLogger(events);
    events.on(
      'warning',
      suppressDuplicateWarnings((kind, message) =>
        logger ? logger.warn({ kind }, message) : console.error(`caveman: ${message}`),
      ),
    );
    cleanup.use(tracingModule?.startTracing(proxy.services));
    await checkDatabase(proxy);
    const startupFields = { url: proxy.url, version: VERSION, mode: settings.mode, trust_mode: identity.trustMode };
    if (onListening) onListening(proxy);
    else logger?.info({ ...startupFields, store: store.sql.name, encrypted: Boolean(store.cipher) }, 'listening');

    void warmUpEngine(proxy);
    await stopSignal;
    logger?.info({ seconds: settings.drainSeconds }, 'draining');
    if (!logger)
      setTimeout(
        console.error,
        1000,
        'caveman: waiting for active responses to finish. Press Ctrl-C to abort them.',
      ).unref();
  } finally {
    await proxy.close(settings.drainSeconds * 1000);
  }
}
