// Logs one JSON object per line to stdout. No line contains content or a credential.
import pino from 'pino';
import { OPERATOR_PRINCIPAL } from '../../store/principals.ts';
import type { Services } from '../route.ts';

/** If the stdout consumer lags by more than this, lines are dropped instead of blocking requests. */
const MAX_BACKLOG_BYTES = 16 * 2 ** 20;
const MAX_LABEL_CHARS = 128;

export function createJsonLogger(events: Services['events']): pino.Logger {
  const logger = pino(
    { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) }, base: null },
    pino.destination({ sync: false, maxLength: MAX_BACKLOG_BYTES }),
  );
  events.on('audit', ({ principal = null, route, namespace, status, code }) =>
    logger.info({ principal, route, namespace, status, code }, 'audit'),
  );
  events.on('request', (record, addedDelayMs) => {
    const { principal = OPERATOR_PRINCIPAL, provider, model, mode, status, reasons } = record;
    const measurements = {
      saved_tokens: Math.round(record.savedNewTokens + record.savedOldTokens),
      added_ms: +addedDelayMs.toFixed(1),
    };
    logger.info(
      { principal, provider, model: model.slice(0, MAX_LABEL_CHARS), mode, status, reasons, ...measurements },
      'request',
    );
  });
  events.on('responseSent', ({ route, status }) => {
    if (status === 401 && (route === 'provider' || route === 'metrics')) logger.warn({ route, status }, 'unauthorized');
  });
  return logger;
}
