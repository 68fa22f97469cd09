// The always-on proxy's process. After an upgrade or a change of settings it hands its listening socket to a successor,
// and finishes its responses. After `disable` it exits once no session is connected.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import type { Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { getSettingsPath } from '../config/caveman-home.ts';
import { loadSettings } from '../config/settings.ts';
import { NO_INBOUND_CREDENTIAL } from '../launcher/open-listener.ts';
import { trackSessionSavings } from '../reports/track-session-savings.ts';
import { type RunningProxy, startProxy } from '../server/start-proxy.ts';
import { warmUpEngine } from '../server/warm-up.ts';
import { limitHeapGrowth } from '../util/limit-heap-growth.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { type DaemonMessage, spawnDaemon } from './spawn-daemon.ts';
import { type AlwaysOnState, getProxyAddress, getProxyEnv, readState } from './state.ts';

const POLL_INTERVAL_MS = 500;
/** A successor fails while an upgrade is incomplete or a setting is invalid. */
const MAX_RETRY_DELAY_MS = 30_000;
/** The longest response that a provider allows. */
const DRAIN_TIMEOUT_MS = 600_000;
/** A session's watcher reconnects between two polls. */
const IDLE_POLLS_BEFORE_EXIT = 3;

const sendMessage = (message: DaemonMessage) => new Promise((resolve) => process.send?.(message, resolve));

/** Changes when the proxy must restart. npm gives every file one modification time, so the change time is used. */
function getRevision(home: string, state: AlwaysOnState): string {
  const changeTimes = [...state.command, getSettingsPath(home)].map(
    (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs,
  );
  return JSON.stringify([state.command, getProxyEnv(state), changeTimes]);
}

async function receiveListeningSocket(): Promise<Server | undefined> {
  const reply = once(process, 'message');
  void sendMessage({ type: 'ready' });
  return (await reply)[1];
}

/** Resolves when a successor listens, or when the proxy is disabled and unused. */
async function waitUntilObsolete(home: string, proxy: RunningProxy, revision: string): Promise<void> {
  const countConnections = promisify(proxy.server.getConnections.bind(proxy.server));
  let [idlePollCount, retryDelayMs, retryAtMs, failedRevision] = [0, POLL_INTERVAL_MS, 0, ''];
  while (idlePollCount < IDLE_POLLS_BEFORE_EXIT) {
    await sleep(POLL_INTERVAL_MS);
    try {
      const state = readState(home);
      if (state?.port !== proxy.address.port) {
        idlePollCount = (await countConnections()) === 0 ? idlePollCount + 1 : 0;
        continue;
      }
      const currentRevision = getRevision(home, state);
      if (currentRevision === revision || (currentRevision === failedRevision && Date.now() < retryAtMs)) continue;
      failedRevision = currentRevision;
      return await spawnDaemon(home, state, proxy.server);
    } catch {
      retryAtMs = Date.now() + retryDelayMs;
      retryDelayMs = Math.min(2 * retryDelayMs, MAX_RETRY_DELAY_MS);
    }
  }
}

async function startDaemon(home: string): Promise<{ proxy: RunningProxy; revision: string }> {
  const state = readState(home);
  if (!state) throw new UserError('No agent is enabled.');
  const revision = getRevision(home, state);
  const settings = { ...(await loadSettings()), ...NO_INBOUND_CREDENTIAL, listen: getProxyAddress(state) };
  const proxy = await startProxy(settings, { requiresRunToken: true, getListeningSocket: receiveListeningSocket });
  trackSessionSavings(proxy.services);
  return { proxy, revision };
}

export async function serveDaemon(home: string): Promise<never> {
  limitHeapGrowth();
  const { proxy, revision } = await startDaemon(home).catch(async (error) => {
    await sendMessage({ type: 'failed', reason: getErrorMessage(error) });
    process.exit(1);
  });
  await sendMessage({ type: 'listening' });
  void warmUpEngine(proxy);
  const drainTimeoutMs = await Promise.race([
    waitUntilObsolete(home, proxy, revision).then(() => DRAIN_TIMEOUT_MS),
    once(process, 'SIGTERM').then(() => proxy.services.settings.drainSeconds * 1000),
  ]);
  await proxy.close(drainTimeoutMs);
  process.exit(0);
}
