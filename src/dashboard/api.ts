// The dashboard's API, with one method per route. The page imports these types, so client and server cannot diverge.
import type { Settings } from '../config/settings.ts';
import { HttpError } from '../http/http-error.ts';
import { describeWarnings, formatPriceNote } from '../reports/describe-totals.ts';
import { listCaveats } from '../reports/learn/describe-learn-report.ts';
import { parseSince } from '../reports/parse-since.ts';
import { listSessions, sumBuckets, summarizeBuckets } from '../reports/stats/read-stats.ts';
import { readSessionAnnotations } from '../store/annotations.ts';
import type { Store } from '../store/store.ts';
import { formatLocalDate } from '../util/format-local-date.ts';
import { createContextSeries } from './context-series.ts';
import { createLearnPoller } from './learn-job.ts';
import { DEFAULT_PERIOD } from './periods.ts';
import { listResults, readResultDetail } from './read-results.ts';
import { createRequestCache } from './request-cache.ts';
import { sortSessions } from './sort-sessions.ts';

const SESSION_PAGE_SIZE = 50;
const MAX_CHART_DAYS = 366;
const MIN_CHART_DAYS = 7;

type QueryParameters = Record<string, string | undefined>;

const parseInteger = (text: string | undefined, fallback: number) =>
  text && /^\d{1,15}$/.test(text) ? Number(text) : fallback;

function parsePeriod(period = DEFAULT_PERIOD): number {
  if (period === 'all') return 0;
  return parseSince(period === 'today' ? formatLocalDate(Date.now()) : period);
}

/** Lists the chart's dates up to today, in this process's time zone, in which `stats` groups requests too. */
function listDates(sinceMs: number, minDayCount: number): string[] {
  const dates: string[] = [];
  for (const date = new Date(); dates.length < MAX_CHART_DAYS; date.setDate(date.getDate() - 1)) {
    const name = formatLocalDate(date.getTime());
    if (dates.length >= minDayCount && name < formatLocalDate(sinceMs)) break;
    dates.unshift(name);
  }
  return dates;
}

/** Starts loading the requests. `signal` stops all background work. */
export function createApi(store: Store, settings: Settings, signal: AbortSignal) {
  const cache = createRequestCache(store, settings, signal);
  const pollLearnJob = createLearnPoller(settings, signal);
  // The first page repeats a failed load, and reports its error.
  cache.readBuckets(0).catch(() => {});
  return {
    async overview({ period }: QueryParameters) {
      const since = parsePeriod(period);
      const buckets = await cache.readBuckets(since);
      const { totals, by } = await summarizeBuckets(store, buckets, since);
      return {
        totals,
        by,
        dates: since ? listDates(since, 1) : listDates(buckets[0]?.firstAt ?? Date.now(), MIN_CHART_DAYS),
        warnings: describeWarnings(totals),
        hasEarlier: buckets.length === 0 && (await cache.readBuckets(0)).length > 0,
        priceNote: formatPriceNote(totals.estimated.unpricedModels),
      };
    },

    async sessions({ period, skip, sort = 'Date', order }: QueryParameters) {
      const buckets = await cache.readBuckets(parsePeriod(period));
      const totals = sumBuckets(buckets);
      const sessions = sortSessions(await listSessions(store, buckets), totals, sort, order === 'ascending');
      const [from, pageSize] = [parseInteger(skip, 0), SESSION_PAGE_SIZE];
      return { totals, count: sessions.length, from, pageSize, sessions: sessions.slice(from, from + pageSize) };
    },

    async session({ id = '' }: QueryParameters) {
      const buckets = (await cache.readBuckets(0)).filter(({ session }) => session === id);
      if (
        buckets.length === 0 &&
        (await listResults(store, { session: id }, Number.MAX_SAFE_INTEGER)).results.length === 0
      )
        throw new HttpError(404, 'not_found', 'No session has this id. Choose one on the Sessions page.');
      return {
        ...(await readSessionAnnotations(store, [id])).get(id),
        firstAt: buckets[0]?.firstAt,
        agents: [...new Set(buckets.map(({ agent }) => agent))],
        totals: sumBuckets(buckets),
        series: createContextSeries(buckets, cache),
      };
    },

    results({ session, search, outcome, retrieved, before }: QueryParameters) {
      const filter = { session, search: search?.trim(), reason: outcome, wasRetrieved: Boolean(retrieved) };
      return listResults(store, filter, parseInteger(before, Number.MAX_SAFE_INTEGER));
    },

    async result({ id }: QueryParameters) {
      const result = await readResultDetail(store, parseInteger(id, 0));
      if (!result) throw new HttpError(404, 'not_found', 'No result has this id.');
      return result;
    },

    async learn({ period = DEFAULT_PERIOD }: QueryParameters) {
      const { report, progressPct } = await pollLearnJob(period, parsePeriod(period));
      const notes = report ? [...listCaveats(report), formatPriceNote(report.unpricedModels)] : [];
      return { report, progressPct, notes };
    },

    async memory({ project = '', search = '', limit }: QueryParameters) {
      const { readMemory } = await import('./read-memory.ts');
      return readMemory(settings.env, project, search.trim(), parseInteger(limit, 0));
    },
  };
}

export type Api = ReturnType<typeof createApi>;
