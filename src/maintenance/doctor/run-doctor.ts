// Exercises each component end to end. A check returns a description of what it found, or throws an error that includes
// the remediation.
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { detectInstalledAgents } from '../../agents/install/install.ts';
import { restoreUserEnvironment } from '../../agents/run-environment.ts';
import { ensureDaemon } from '../../always-on/spawn-daemon.ts';
import { getProxyAddress, readState } from '../../always-on/state.ts';
import { getCavemanHome } from '../../config/caveman-home.ts';
import { formatAddress } from '../../config/proxy-settings.ts';
import { loadSettings, type Settings } from '../../config/settings.ts';
import { createOutboundClient } from '../../http/outbound-client.ts';
import { checkCapture } from '../../memory/check-capture.ts';
import { validateTransformNames } from '../../policy/transforms.ts';
import { findVerifiedProxy } from '../../server/proxy-challenge.ts';
import { describeStoreFailure, STORE_FULL_MESSAGE } from '../../store/describe-failure.ts';
import { openStore } from '../../store/open-store.ts';
import { getStoreUsage } from '../../store/quota.ts';
import { findTeamProxy } from '../../team-client/team-proxy.ts';
import { verifyTeamProxy } from '../../team-client/team-proxy-api.ts';
import { formatBytes } from '../../util/format-bytes.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import { VERSION } from '../../util/version.ts';
import { checkAgent, checkBaseUrls, isMemoryInstalled } from './check-agents.ts';
import { runHookSelfTest, runProxySelfTest } from './self-test.ts';

export interface CheckResult {
  name: string;
  ok: boolean;
  detail: string;
}

/** Returns no result if `check` resolves to undefined, which means that it does not apply. */
async function runCheck(name: string, check: () => Promise<string | undefined>): Promise<CheckResult[]> {
  try {
    const detail = await check();
    return detail ? [{ name, ok: true, detail }] : [];
  } catch (error) {
    const remediation =
      error instanceof UserError ? '' : '. Reinstall caveman-ts, and report a bug if the error persists.';
    return [{ name, ok: false, detail: getErrorMessage(error) + remediation }];
  }
}

async function checkSettings(settings: Settings): Promise<string> {
  validateTransformNames(settings.disabledTransforms);
  // Creating the client reads the CA bundle.
  using _outbound = createOutboundClient(settings);
  await checkBaseUrls(settings.env, 'your environment');
  return settings.mode === 'record' ? 'record mode, so nothing is compressed' : `${settings.mode} mode`;
}

async function checkStore(settings: Settings): Promise<string> {
  try {
    await using store = await openStore(settings);
    // This deletes no rows, but requires write permission and the write lock.
    await store.sql.transaction((query) => query('DELETE FROM originals WHERE 1 = 0'));
    const { full, bytes, maxBytes } = await getStoreUsage(store);
    if (full) throw new UserError(STORE_FULL_MESSAGE);
    return `writable, ${formatBytes(bytes)} of ${formatBytes(maxBytes)} used`;
  } catch (error) {
    throw new UserError(describeStoreFailure(error, settings.home));
  }
}

async function checkListener({ home, listen }: Settings): Promise<string> {
  const listener = await findVerifiedProxy(home, listen);
  if (!listener) return `no caveman proxy on ${formatAddress(listen)}, so each run starts its own`;
  if (listener.version === VERSION) return `on ${formatAddress(listen)} (process ${listener.pid})`;
  throw new UserError(`Process ${listener.pid} still runs version ${listener.version}. Restart \`caveman start\`.`);
}

/** Starts the proxy as an agent's hook would. */
async function checkAlwaysOnProxy(home: string): Promise<string | undefined> {
  const state = readState(home);
  if (!state) return undefined;
  await ensureDaemon(home, state);
  return `answers on ${formatAddress(getProxyAddress(state))}`;
}

async function checkTeamProxy(settings: Settings): Promise<string | undefined> {
  const teamProxy = await findTeamProxy(settings.env);
  return teamProxy && `${teamProxy.url}, as ${(await verifyTeamProxy(teamProxy, settings)).principal}`;
}

export async function runDoctor(): Promise<CheckResult[]> {
  const env = restoreUserEnvironment(process.env);
  const [agents, settingsPromise] = [await detectInstalledAgents(env), loadSettings(env)];
  const settings = await settingsPromise.catch(() => undefined);
  using tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'caveman-doctor-'));

  async function checkMemory(): Promise<string | undefined> {
    const installedFlags = await Promise.all(agents.map((agent) => isMemoryInstalled(agent, env)));
    if (!installedFlags.includes(true)) return undefined;
    const { ok, detail } = await checkCapture(env);
    if (!ok) throw new UserError(detail);
    return detail;
  }

  const results = await Promise.all([
    runCheck('settings', () => settingsPromise.then(checkSettings)),
    runCheck('store', async () => settings && checkStore(settings)),
    runCheck('listener', async () => settings && checkListener(settings)),
    runCheck('always-on', () => checkAlwaysOnProxy(getCavemanHome(env))),
    runCheck('team', async () => settings && checkTeamProxy(settings)),
    runCheck('proxy', () => runProxySelfTest(join(tempDirectory.path, 'proxy'))),
    runCheck('hook', () => runHookSelfTest(join(tempDirectory.path, 'hook'))),
    ...agents.map((agent) => runCheck(agent, () => checkAgent(agent, getCavemanHome(env), env))),
    runCheck('memory', checkMemory),
  ]);
  return results.flat();
}

export const formatCheckResults = (results: CheckResult[]): string =>
  results.map(({ name, ok, detail }) => `${ok ? 'ok   ' : 'FAIL '}  ${name.padEnd(9)} ${detail}`).join('\n');
