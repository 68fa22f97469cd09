import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../util/user-error.ts';
import type { Enabler } from '../enabler.ts';
import { getLoopbackNoProxyEnv } from '../run-environment.ts';
import { getCompressionThreshold } from './context-limit.ts';
import { getGeminiConfigDirectory, getGeminiHome } from './paths.ts';
import { getAuthType, readDotenvVariables, readMergedSettings } from './read-settings.ts';
import { API_KEY_AUTH_TYPE, assertSandboxDisabled, getRoute } from './routes.ts';

const enabler: Enabler = {
  async planRouting(invocation, connect) {
    const env = { ...readDotenvVariables(invocation), ...invocation.env };
    const settings = readMergedSettings(invocation);
    assertSandboxDisabled(invocation.args, env, settings);
    const authType = getAuthType(settings, env);
    const [upstream, variable] = getRoute(authType);
    // Gemini CLI reads only the first of these that exists, so a new file must not hide the other.
    const [preferredFile, fallbackFile] = [
      join(getGeminiConfigDirectory(env), '.env'),
      join(getGeminiHome(env), '.env'),
    ];
    const file = [preferredFile, fallbackFile].find(existsSync) ?? preferredFile;
    if (invocation.env[variable])
      throw new UserError(
        `${variable} in your environment overrides Gemini CLI's files. Move it to ${file}, and retry.`,
      );
    const { url } = await connect(upstream, { userBaseUrl: env[variable] });
    const variables = { ...getLoopbackNoProxyEnv(env), [variable]: url };
    const settingsFile = join(getGeminiConfigDirectory(env), 'settings.json');
    return {
      overrides: [
        ...Object.entries(variables).map(([name, value]) => ({ file, path: [name], value })),
        // Gemini CLI exits if it has a base URL and no saved auth type.
        ...(authType === API_KEY_AUTH_TYPE
          ? [{ file: settingsFile, path: ['security', 'auth', 'selectedType'], value: authType }]
          : []),
      ],
      notice: 'Gemini CLI bypasses the proxy in an untrusted directory, and in a project that has its own .env file.',
    };
  },

  planContextLimit: ({ env }, contextLimit) => ({
    file: join(getGeminiConfigDirectory(env), 'settings.json'),
    path: ['model', 'compressionThreshold'],
    value: getCompressionThreshold(contextLimit),
  }),
};

export default enabler;
