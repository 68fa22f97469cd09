// Resolves the auth type that Gemini CLI would use, and the variables that it would load from a `.env` file.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readDotenv } from '../../config/editors/read-dotenv.ts';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { deepMerge, getStringAt, getValueAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { hasOption } from '../command-line-options.ts';
import { listAncestorDirectories } from '../directories.ts';
import type { Invocation } from '../launcher.ts';
import { createUntrustedProjectError, findRoutingVariable } from '../routing-variables.ts';
import { GEMINI_DIRECTORY_NAME, getGeminiConfigDirectory, getGeminiHome } from './paths.ts';

const ENDPOINT_VARIABLE = /^GOOGLE_\w+_BASE_URL$|^CODE_ASSIST_ENDPOINT$/i;

export const readUserSettings = (env: Environment): JsonObject =>
  readJsoncFile(join(getGeminiConfigDirectory(env), 'settings.json'));

/** The rule for the nearest ancestor directory takes precedence. */
function isProjectTrusted({ args, env, cwd }: Invocation): boolean {
  if (hasOption(args, '--skip-trust') || env.GEMINI_CLI_TRUST_WORKSPACE === 'true') return true;
  if (getValueAt(readUserSettings(env), 'security', 'folderTrust', 'enabled') === false) return true;
  const rules = readJsoncFile(
    env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(getGeminiConfigDirectory(env), 'trustedFolders.json'),
  );
  const levels = new Map(
    Object.entries(rules).map(([path, level]) => [resolve(level === 'TRUST_PARENT' ? dirname(path) : path), level]),
  );
  const level = listAncestorDirectories(cwd)
    .map((directory) => levels.get(directory))
    .find(Boolean);
  return level !== undefined && level !== 'DO_NOT_TRUST';
}

export function readMergedSettings(invocation: Invocation): JsonObject {
  const project = isProjectTrusted(invocation)
    ? readJsoncFile(join(invocation.cwd, GEMINI_DIRECTORY_NAME, 'settings.json'))
    : {};
  return deepMerge(readUserSettings(invocation.env), project);
}

/** Only the nearest file is read, and the process environment overrides it. */
export function readDotenvVariables(invocation: Invocation): Environment {
  const { env, cwd } = invocation;
  const listDotenvPaths = (directory: string) => [
    join(directory, GEMINI_DIRECTORY_NAME, '.env'),
    join(directory, '.env'),
  ];
  const userDotenvPaths = listDotenvPaths(getGeminiHome(env));
  const file = [...listAncestorDirectories(cwd).flatMap(listDotenvPaths), ...userDotenvPaths].find(existsSync);
  const variables = Object.fromEntries(
    Object.entries(file ? readDotenv(file) : {}).filter(([name]) => env[name] === undefined),
  );
  const routingVariable = findRoutingVariable(variables, ENDPOINT_VARIABLE);
  if (file && routingVariable && !userDotenvPaths.includes(file) && !isProjectTrusted(invocation)) {
    throw createUntrustedProjectError('gemini', file, routingVariable);
  }
  return variables;
}

export function getAuthType(settings: JsonObject, env: Environment): string | undefined {
  const selected = getStringAt(settings, 'security', 'auth', 'selectedType');
  if (selected) return selected;
  if (env.GOOGLE_GENAI_USE_GCA === 'true') return 'oauth-personal';
  if (env.GOOGLE_GENAI_USE_VERTEXAI === 'true') return 'vertex-ai';
  return env.GEMINI_API_KEY ? 'gemini-api-key' : undefined;
}
