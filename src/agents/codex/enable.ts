import { join } from 'node:path';
import { UserError } from '../../util/user-error.ts';
import type { Enabler } from '../enabler.ts';
import { getLoopbackNoProxyEnv } from '../run-environment.ts';
import { LIMIT_KEY } from './context-limit.ts';
import { getCodexConfigDirectory } from './paths.ts';
import { readCodexEnv } from './read-config.ts';
import { routeRequests } from './route-requests.ts';

const enabler: Enabler = {
  async planRouting(invocation, connect) {
    const { overrides, notice } = await routeRequests(invocation, connect);
    if (notice) throw new UserError(`${notice} Select another model_provider, or run \`caveman setup codex\`.`);
    const directory = getCodexConfigDirectory(invocation.env);
    const noProxyEnv = getLoopbackNoProxyEnv({ ...invocation.env, ...readCodexEnv(invocation) });
    const toOverrides = (fileName: string, values: object) =>
      Object.entries(values).map(([key, value]) => ({ file: join(directory, fileName), path: key.split('.'), value }));
    return { overrides: [...toOverrides('config.toml', overrides), ...toOverrides('.env', noProxyEnv)] };
  },

  planContextLimit: ({ env }, contextLimit) => ({
    file: join(getCodexConfigDirectory(env), 'config.toml'),
    path: [LIMIT_KEY],
    value: contextLimit,
  }),
};

export default enabler;
