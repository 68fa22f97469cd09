import { join } from 'node:path';
import { readDotenv } from '../../config/editors/read-dotenv.ts';
import { formatInlineToml, parseToml, tryParseToml } from '../../config/editors/toml.ts';
import { deepMerge } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { UserError } from '../../util/user-error.ts';
import { extractOption, hasOption } from '../command-line-options.ts';
import type { Invocation } from '../launcher.ts';
import { getCodexConfigDirectory } from './paths.ts';

/** Parses a `key=value` override. A value that is not valid TOML is treated as a string. */
function parseOverride(override: string): JsonObject {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(override) ?? [];
  return tryParseToml(override) ?? tryParseToml(`${key} = ${formatInlineToml(value.trim())}`) ?? {};
}

/** Reads the settings that select a provider. Codex reads none of them from a project's config. */
export function readCodexConfig({ args, env }: Invocation): JsonObject {
  const profile = extractOption(args, '-p', '--profile').values.at(-1);
  const files = [
    process.platform === 'win32' ? join(env.ProgramData ?? '', 'OpenAI/Codex/config.toml') : '/etc/codex/config.toml',
    ...(hasOption(args, '--ignore-user-config') ? [] : [join(getCodexConfigDirectory(env), 'config.toml')]),
    ...(profile ? [join(getCodexConfigDirectory(env), `${profile}.config.toml`)] : []),
  ];
  return deepMerge(
    ...files.map((file) => parseToml(readTextFile(file) ?? '', file)),
    ...extractOption(args, '-c', '--config').values.map(parseOverride),
  );
}

/** Returns the variables of Codex's own `.env` file, and the HTTP proxy that it derives from ALL_PROXY. */
export function readCodexEnv({ env }: Invocation): Environment {
  const dotenv = readDotenv(join(getCodexConfigDirectory(env), '.env'));
  const { HTTPS_PROXY, https_proxy, ALL_PROXY, all_proxy } = { ...env, ...dotenv };
  const fallbackProxy = HTTPS_PROXY || https_proxy ? undefined : ALL_PROXY || all_proxy;
  if (fallbackProxy?.startsWith('socks'))
    throw new UserError('ALL_PROXY names a SOCKS proxy, which caveman cannot use. Set HTTPS_PROXY to an HTTP proxy.');
  return { ...dotenv, ...(fallbackProxy && { HTTPS_PROXY: fallbackProxy }) };
}
