// Reads a copy of a response, event by event, for its usage and its additions to server-side history. It never throws.
import type { Usage } from '../types/usage.ts';
import { coerceObjectArray, type ProviderApiFormat, type ResponseOutput } from './api-format.ts';
import type { ParsedRequest } from './parse-request.ts';
import { createHistoryItem } from './read-item.ts';
import { addPendingTurn, cacheTurn, type ServerSideTurn } from './server-side-history.ts';

/** Most events are deltas without usage. Those are parsed only when the provider stores the history. */
const USAGE_PATTERN = /"usage\w*"\s*:\s*\{/;

export interface ResponseReader {
  /** Takes the JSON text of one event, or of the complete response. */
  readEvent(text: string): void;
  usage: Usage;
  /** Call it when the response has ended. */
  close(): void;
}

function cacheResponse(request: ServerSideTurn, { ids, items }: ResponseOutput, apiFormat: ProviderApiFormat): void {
  const responseItems = items.map((item) => createHistoryItem(apiFormat.readItem(item)));
  const sizeBytes = request.sizeBytes + JSON.stringify(items).length;
  cacheTurn(ids, { ...request, items: request.items.concat(responseItems), sizeBytes });
}

export function createResponseReader({
  apiFormat,
  turnToCache,
}: Pick<ParsedRequest, 'apiFormat' | 'turnToCache'>): ResponseReader {
  const usage: Usage = {};
  const takePendingTurn = turnToCache && addPendingTurn(turnToCache);
  const readOutput = turnToCache && apiFormat.createOutputReader?.();

  return {
    usage,
    close: () => void takePendingTurn?.(),
    readEvent(text) {
      if (!readOutput && !USAGE_PATTERN.test(text)) return;
      try {
        // Without `alt=sse`, Gemini streams one array.
        for (const response of coerceObjectArray([JSON.parse(text)].flat())) {
          const tokenCounts = Object.entries(apiFormat.readUsage(response)).filter(([, count]) => count !== undefined);
          Object.assign(usage, Object.fromEntries(tokenCounts));
          const output = readOutput?.(response);
          const turn = output && takePendingTurn?.();
          if (turn && output) cacheResponse(turn, output, apiFormat);
        }
      } catch {}
    },
  };
}
