// Resolves the providers that OpenCode would use. Running `opencode debug config` takes seconds, so its files are read
// directly.
import { dirname, join, resolve } from 'node:path';
import { spawnSync } from 'cross-spawn';
import { parseJsonc, readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { deepMerge, getStringAt } from '../../config/editors/values.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { UserError } from '../../util/user-error.ts';
import { findRepositoryRoot, getHomeDirectory, listAncestorDirectories } from '../directories.ts';
import type { Invocation } from '../launcher.ts';
import { getOpencodeConfigDirectory, getOpencodeDataDirectory } from './paths.ts';

const listConfigPaths = (directory: string) => [join(directory, 'opencode.json'), join(directory, 'opencode.jsonc')];

export const readLogins = ({ env }: Invocation): JsonObject =>
  readJsoncFile(join(getOpencodeDataDirectory(env), 'auth.json'));

/** OpenCode interpolates `{env:NAME}` and `{file:PATH}` before parsing. */
function parseConfig(text: string, sourceName: string, directory: string, { env }: Invocation): JsonObject {
  const readReferencedFile = (path: string) =>
    readTextFile(resolve(directory, path.replace(/^~(?=\/)/, getHomeDirectory(env))))?.trim();
  const interpolated = text.replace(/\{(env|file):([^}]+)\}/g, (_, kind, name) =>
    JSON.stringify((kind === 'env' ? env[name] : readReferencedFile(name)) ?? '').slice(1, -1),
  );
  return parseJsonc(interpolated, sourceName);
}

export const readInlineConfig = (invocation: Invocation): JsonObject =>
  parseConfig(invocation.env.OPENCODE_CONFIG_CONTENT ?? '', 'OPENCODE_CONFIG_CONTENT', invocation.cwd, invocation);

function readConfigFromCli({ env, cwd }: Invocation): JsonObject {
  const { status, stdout } = spawnSync('opencode', ['debug', 'config'], { env, cwd, encoding: 'utf8' });
  if (status !== 0)
    throw new UserError('OpenCode could not load its settings. Run `opencode debug config` to see why.');
  return parseJsonc(stdout, 'The output of `opencode debug config`');
}

/** `projectDirectory` is the directory in which OpenCode starts. */
export function readOpencodeConfig(invocation: Invocation, projectDirectory: string): JsonObject {
  const { env } = invocation;
  // An organization's settings are fetched from its server, and may specify a custom upstream.
  if (Object.values(readLogins(invocation)).some((login) => getStringAt(login, 'type') === 'wellknown')) {
    return readConfigFromCli({ ...invocation, cwd: projectDirectory });
  }
  const repositoryRoot = findRepositoryRoot(projectDirectory) ?? '';
  const directories = env.OPENCODE_DISABLE_PROJECT_CONFIG
    ? []
    : listAncestorDirectories(projectDirectory).filter((ancestor) => ancestor.startsWith(repositoryRoot));
  const files = [
    join(getOpencodeConfigDirectory(env), 'config.json'),
    ...listConfigPaths(getOpencodeConfigDirectory(env)),
    ...(env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : []),
    ...directories.toReversed().flatMap(listConfigPaths),
    ...[...directories, getHomeDirectory(env)].flatMap((directory) => listConfigPaths(join(directory, '.opencode'))),
    ...(env.OPENCODE_CONFIG_DIR ? listConfigPaths(env.OPENCODE_CONFIG_DIR) : []),
  ];
  const layers = files.map((file) => parseConfig(readTextFile(file) ?? '', file, dirname(file), invocation));
  return deepMerge(...layers, readInlineConfig(invocation));
}

/** Reads OpenCode's cached copy of the models.dev catalog, which exists after its first run. */
export function readCatalog({ env }: Invocation): JsonObject {
  const cacheDirectory = env.XDG_CACHE_HOME || join(getHomeDirectory(env), '.cache');
  try {
    return JSON.parse(
      readTextFile(env.OPENCODE_MODELS_PATH || join(cacheDirectory, 'opencode', 'models.json')) ?? '{}',
    );
  } catch {
    // OpenCode may be writing the file concurrently.
    return {};
  }
}
