import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getValueAt } from '../../config/editors/values.ts';
import { UserError } from '../../util/user-error.ts';
import type { Enabler } from '../enabler.ts';
import { getLoopbackNoProxyEnv } from '../run-environment.ts';
import { getOpencodeConfigDirectory } from './paths.ts';
import { readOpencodeConfig } from './read-config.ts';
import { getBaseUrlVariable, routeProviders } from './route-providers.ts';

const enabler: Enabler = {
  async planRouting(invocation, connect) {
    const { env, cwd } = invocation;
    // OpenCode's settings cannot define a variable.
    if ((env.HTTP_PROXY || env.http_proxy) && getLoopbackNoProxyEnv(env).NO_PROXY)
      throw new UserError('OpenCode would send local requests to HTTP_PROXY. Add 127.0.0.1 to NO_PROXY, and retry.');
    const { providers, notice } = await routeProviders(invocation, readOpencodeConfig(invocation, cwd), connect);
    if (Object.keys(providers).length === 0)
      throw new UserError(notice ?? 'OpenCode has no connected provider. Run `opencode auth login`, and retry.');
    // Of the two files, this one takes precedence.
    const jsoncFile = join(getOpencodeConfigDirectory(env), 'opencode.jsonc');
    const file = existsSync(jsoncFile) ? jsoncFile : join(getOpencodeConfigDirectory(env), 'opencode.json');
    const overrides = Object.keys(providers).map((id) => ({
      file,
      path: ['provider', id, 'options', 'baseURL'],
      value: getValueAt(providers, id, 'options', 'baseURL'),
      shadowedVariable: getBaseUrlVariable(id),
    }));
    return { overrides, notice };
  },
};

export default enabler;
