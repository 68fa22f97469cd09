// Adds each Claude Code request to its session's savings file. A failure affects only the status line.
import { readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cost } from '../pricing/cost.ts';
import { loadPrices, type PriceLookup } from '../pricing/prices.ts';
import type { Services } from '../server/route.ts';
import type { RequestRecord } from '../store/requests.ts';
import { createPrivateDirectory } from '../util/private-file.ts';
import { computePercent, formatPercent, formatUsd } from './format-numbers.ts';
import {
  getSessionSavingsDirectory,
  getSessionSavingsPath,
  readSessionSavings,
  type SessionSavings,
} from './session-savings-file.ts';
import { isSuccessful, priceRequest } from './totals.ts';

/** Claude Code deletes a transcript after 30 days. */
const RETENTION_MS = 30 * 86_400_000;

const addCost = (sum: SessionSavings['usd'] | undefined, cost: Cost | undefined) => ({
  saved: (sum?.saved ?? 0) + (cost?.saved ?? 0),
  baseline: (sum?.baseline ?? 0) + (cost?.baselineInput ?? 0),
});

function addRequest(previous: SessionSavings | undefined, request: RequestRecord, prices: PriceLookup): SessionSavings {
  // In record mode the saving is only a potential one.
  const costs = request.mode === 'record' ? undefined : priceRequest(request, prices);
  const [usd, weighted] = [addCost(previous?.usd, costs?.usd), addCost(previous?.weighted, costs?.weighted)];
  const hasUnpricedRequests = Boolean(previous?.hasUnpricedRequests || (costs?.weighted && !costs.usd));
  const { saved, baseline } = hasUnpricedRequests ? weighted : usd;
  const percentText = formatPercent(computePercent(saved, baseline) ?? 0);
  const usdText = hasUnpricedRequests || request.isSubscription ? '' : `, ${formatUsd(usd.saved)}`;
  const text = costs ? `saved ${percentText} of input${usdText} (estimated)` : 'is only measuring';
  return { usd, weighted, hasUnpricedRequests, text };
}

function removeExpiredFiles(directory: string): void {
  for (const path of readdirSync(directory).map((name) => join(directory, name)))
    if (statSync(path).mtimeMs < Date.now() - RETENTION_MS) rmSync(path, { force: true });
}

export function trackSessionSavings({ settings, events }: Pick<Services, 'settings' | 'events'>): void {
  const directory = getSessionSavingsDirectory(settings.home);
  let pricesPromise: Promise<PriceLookup> | undefined;

  async function saveRequest(request: RequestRecord, path: string): Promise<void> {
    pricesPromise ??= loadPrices(settings);
    const prices = await pricesPromise;
    const [previous, tempPath] = [readSessionSavings(path), `${path}.${process.pid}`];
    if (!previous) createPrivateDirectory(directory);
    // The file is not flushed to disk, because that would block other requests.
    writeFileSync(tempPath, JSON.stringify(addRequest(previous, request, prices)), { mode: 0o600 });
    renameSync(tempPath, path);
    if (!previous) removeExpiredFiles(directory);
  }

  events.on('request', (request) => {
    const path =
      request.agent === 'claude' && isSuccessful(request) && getSessionSavingsPath(settings.home, request.session);
    if (path) saveRequest(request, path).catch(() => {});
  });
}
