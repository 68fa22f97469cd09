import { globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getProxyAddress, readState } from '../../src/always-on/state.ts';
import { findVerifiedProxy } from '../../src/server/proxy-challenge.ts';
import { waitUntil } from './team.ts';

/** Tracks the always-on proxy of the user whose home directory is `home`. Disposing of it kills the proxy. */
export function trackDaemon({ home }) {
  const cavemanHome = join(home, '.caveman');
  let address;
  const getAddress = () => {
    const state = readState(cavemanHome);
    address = state ? getProxyAddress(state) : address;
    return address;
  };
  const getInfo = async () => getAddress() && findVerifiedProxy(cavemanHome, address);
  async function kill() {
    const { pid } = (await getInfo()) ?? {};
    if (!pid) return;
    process.kill(pid, 'SIGKILL');
    await waitUntil(async () => (await getInfo())?.pid !== pid);
  }
  return { getAddress, getInfo, kill, [Symbol.asyncDispose]: kill };
}

/** Maps each file in `home`, except caveman's own, to its text. */
export const readUserFiles = (home) =>
  Object.fromEntries(
    globSync('.{claude.json,env,{claude,codex,gemini,config}/**/{*,.env}}', { cwd: home })
      .filter((path) => statSync(join(home, path)).isFile())
      .map((path) => [path, readFileSync(join(home, path), 'utf8')]),
  );
