import { loadPrices, PRICE_CATALOG, type PriceSettings } from '../../pricing/prices.ts';
import { readSessionAnnotations, type SessionAnnotation } from '../../store/annotations.ts';
import type { Store } from '../../store/store.ts';
import { formatLocalDate } from '../../util/format-local-date.ts';
import { type Totals, TotalsAccumulator } from '../totals.ts';
import { type NamespaceStats, readNamespaceStats } from './middleware-stats.ts';
import { type FormatStats, readFormatStats } from './read-format-stats.ts';
import { type RequestBucket, readRequestBuckets } from './read-request-buckets.ts';

const GROUP_KEYS = {
  day: ({ firstAt }) => formatLocalDate(firstAt),
  session: ({ session }) => session,
  agent: ({ agent }) => agent,
  model: ({ model }) => model,
  principal: ({ principal = '' }) => principal,
} satisfies Record<string, (bucket: RequestBucket) => string>;

export type Grouping = keyof typeof GROUP_KEYS;
export const GROUPINGS = Object.keys(GROUP_KEYS) as Grouping[];

export interface Group extends Totals {
  /** Empty when the client named no session, agent or model. */
  name: string;
  firstAt: number;
  lastAt: number;
  agents: string[];
}

export type SessionGroup = Group & SessionAnnotation;

export interface Stats {
  since: number;
  prices: typeof PRICE_CATALOG;
  totals: Totals;
  /** Each list of groups is sorted by `lastAt`, most recent first. */
  by: Record<Grouping, Group[]> & { session: SessionGroup[]; format: FormatStats[]; namespace: NamespaceStats[] };
}

interface GroupAccumulator extends Pick<Group, 'name' | 'firstAt' | 'lastAt'> {
  agents: Set<string>;
  accumulator: TotalsAccumulator;
}

const finalizeGroup = ({ accumulator, agents, ...group }: GroupAccumulator): Group => ({
  ...group,
  agents: [...agents].filter(Boolean),
  ...accumulator.totals,
});

function groupBuckets(buckets: RequestBucket[], grouping: Grouping): Group[] {
  const groups = new Map<string, GroupAccumulator>();
  for (const bucket of buckets) {
    const { firstAt, lastAt } = bucket;
    const group = groups.getOrInsertComputed(GROUP_KEYS[grouping](bucket), (name) => ({
      name,
      firstAt,
      lastAt,
      agents: new Set(),
      accumulator: new TotalsAccumulator(),
    }));
    group.lastAt = Math.max(group.lastAt, lastAt);
    group.agents.add(bucket.agent);
    group.accumulator.merge(bucket.accumulator);
  }
  return [...groups.values()].map(finalizeGroup).sort((a, b) => b.lastAt - a.lastAt);
}

export function sumBuckets(buckets: RequestBucket[]): Totals {
  const overall = new TotalsAccumulator();
  for (const { accumulator } of buckets) overall.merge(accumulator);
  return overall.totals;
}

export async function listSessions(store: Store, buckets: RequestBucket[]): Promise<SessionGroup[]> {
  const groups = groupBuckets(buckets, 'session');
  const annotations = await readSessionAnnotations(
    store,
    groups.map(({ name }) => name),
  );
  return groups.map((group) => ({ ...group, ...annotations.get(group.name) }));
}

/** `buckets` must contain the requests from `since` on. */
export async function summarizeBuckets(store: Store, buckets: RequestBucket[], since: number) {
  const totals = sumBuckets(buckets);
  const by = {
    day: groupBuckets(buckets, 'day'),
    agent: groupBuckets(buckets, 'agent'),
    model: groupBuckets(buckets, 'model'),
    format: await readFormatStats(store, since, totals.retrieved),
  };
  return { totals, by };
}

export async function readStats(store: Store, settings: PriceSettings, since = 0): Promise<Stats> {
  const buckets = await readRequestBuckets(store, await loadPrices(settings), since);
  const { totals, by } = await summarizeBuckets(store, buckets, since);
  // Reports are shared, so they leave out the task.
  const session = (await listSessions(store, buckets)).map(({ task, ...group }) => group);
  const namespace = await readNamespaceStats(store, since);
  return {
    since,
    prices: PRICE_CATALOG,
    totals,
    by: { ...by, session, namespace, principal: groupBuckets(buckets, 'principal') },
  };
}

/** Reads only the requests of `principalName`. The tables that also cover other principals are empty. */
export async function readPrincipalStats(store: Store, settings: PriceSettings, since: number, principalName: string) {
  const buckets = await readRequestBuckets(store, await loadPrices(settings), since, { principalName });
  const groups = Object.fromEntries(GROUPINGS.map((grouping) => [grouping, groupBuckets(buckets, grouping)]));
  const by = { ...(groups as Record<Grouping, Group[]>), format: [], namespace: [] };
  return { since, prices: PRICE_CATALOG, totals: sumBuckets(buckets), by } satisfies Stats;
}
