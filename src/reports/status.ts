// Reports the state of the proxy and the store, and the savings of the last 24 hours.
import { formatAddress } from '../config/proxy-settings.ts';
import type { Settings } from '../config/settings.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { describeFileWarnings, describeStoreFailure, STORE_FULL_MESSAGE } from '../store/describe-failure.ts';
import { getStorePath } from '../store/open-store.ts';
import { getStoreUsage } from '../store/quota.ts';
import type { Store } from '../store/store.ts';
import { getTeamProxyUrl } from '../team-client/team-proxy.ts';
import { formatBytes } from '../util/format-bytes.ts';
import { formatCount } from '../util/format-count.ts';
import { describeMissingCompression, describeStoreWarnings, describeTotals } from './describe-totals.ts';
import { explainReason, sortByCount } from './format-numbers.ts';
import { readTotals } from './totals.ts';

const DAY_MS = 86_400_000;

export async function readStatus(store: Store, { home, listen, mode, env, prices }: Settings) {
  const listener = await findVerifiedProxy(home, listen);
  const proxy = {
    address: formatAddress(listen),
    running: Boolean(listener),
    mode,
    team: getTeamProxyUrl(env),
    ...listener,
  };
  const location = store.sql.name === 'sqlite' ? getStorePath(home) : 'Postgres';
  try {
    const storeUsage = await getStoreUsage(store);
    const lastDay = await readTotals(store, { prices }, Date.now() - DAY_MS);
    const storeWarnings = describeStoreWarnings(lastDay).filter((line) => line !== STORE_FULL_MESSAGE);
    storeWarnings.unshift(...(await describeFileWarnings(store, Date.now() - DAY_MS)));
    return {
      proxy,
      store: { place: location, ...storeUsage },
      lastDay,
      warnings: storeUsage.full ? [STORE_FULL_MESSAGE, ...storeWarnings] : storeWarnings,
    };
  } catch (error) {
    return { proxy, store: null, lastDay: null, warnings: [describeStoreFailure(error, home)] };
  }
}

export function describeStatus({ proxy, store, lastDay, warnings }: Awaited<ReturnType<typeof readStatus>>): string {
  const lines = [
    proxy.running
      ? `Proxy     listening on ${proxy.address} in ${proxy.mode} mode (process ${proxy.pid})`
      : `Proxy     not listening on ${proxy.address}${proxy.team ? '' : '; `caveman claude` starts its own'}`,
  ];
  if (proxy.team)
    lines.push(`Team      agents go through ${proxy.team}, and what they save there is not counted below`);
  if (store) {
    const sizeText = `${formatBytes(store.bytes)} of ${formatBytes(store.maxBytes)}`;
    lines.push(
      `Store     ${formatCount(store.originals, 'original')}, ${sizeText}, in ${store.place}`,
      `Last day  ${describeTotals(lastDay)}`,
    );
    for (const [reason, count] of sortByCount(lastDay.reasons))
      lines.push(`${String(count).padStart(14)}  ${explainReason(reason)}`);
    lines.push(...describeMissingCompression(lastDay));
  }
  return [...lines, ...warnings].join('\n');
}
