// Resolves the environment that Claude Code would run with. An `env` block in its settings overrides the process
// environment.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseJsonc, readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { getRecordAt, getStringAt, getValueAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { ProgramIdentity } from '../../config/settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { UserError } from '../../util/user-error.ts';
import { extractOption, hasOption } from '../command-line-options.ts';
import { findRepositoryRoot, listAncestorDirectories } from '../directories.ts';
import type { Invocation } from '../launcher.ts';
import { createUntrustedProjectError, findRoutingVariable } from '../routing-variables.ts';
import { readManagedSettings } from './managed-settings.ts';
import { getClaudeConfigDirectory, getClaudeStatePath } from './paths.ts';

const ENDPOINT_VARIABLE = /_BASE_URL$|^AWS_|^CLAUDE_CODE_CLIENT_/i;

/** Reads the last `--settings` option, whose value is a file path or inline JSON. Claude Code ignores earlier ones. */
export function readFlagSettings({ args, cwd }: Invocation): JsonObject {
  const optionValue = extractOption(args, '--settings').values.at(-1)?.trim();
  if (!optionValue || optionValue.startsWith('{')) return parseJsonc(optionValue ?? '', '--settings');
  if (!existsSync(resolve(cwd, optionValue))) throw new UserError(`The --settings file ${optionValue} does not exist.`);
  return readJsoncFile(resolve(cwd, optionValue));
}

/** Claude Code applies a project's settings once the user trusts its directory, and always with `--print`. */
function isProjectTrusted({ args, env, cwd }: Invocation): boolean {
  if (hasOption(args, '-p', '--print')) return true;
  const { projects } = readJsoncFile(getClaudeStatePath(env));
  return listAncestorDirectories(cwd).some((directory) =>
    getValueAt(projects, directory.replaceAll('\\', '/'), 'hasTrustDialogAccepted'),
  );
}

/** Returns the settings that apply to `invocation`, in increasing order of precedence. */
function readSettingsLayers(invocation: Invocation): JsonObject[] {
  const { args, env, cwd } = invocation;
  const sources = extractOption(args, '--setting-sources').values.at(-1) ?? 'user,project,local';
  const repositoryRoot = findRepositoryRoot(cwd) ?? cwd;
  const userSettingsFile = join(getClaudeConfigDirectory(env), 'settings.json');
  const files = [
    ['user', userSettingsFile],
    ['project', join(cwd, '.claude', 'settings.json')],
    ['local', join(cwd, '.claude', 'settings.local.json')],
    ['local', join(repositoryRoot, '.claude', 'settings.local.json')],
  ] as const;

  const layers = files.map(([source, path]) => {
    const settings = sources.includes(source) ? readJsoncFile(path) : {};
    const sensitiveName = settings.awsCredentialExport
      ? 'awsCredentialExport'
      : findRoutingVariable(getRecordAt(settings, 'env'), ENDPOINT_VARIABLE);
    if (sensitiveName && path !== userSettingsFile && !isProjectTrusted(invocation)) {
      throw createUntrustedProjectError('claude', path, sensitiveName);
    }
    return settings;
  });
  return [...layers, readFlagSettings(invocation), readManagedSettings(env)];
}

export function readSettingsEnv(invocation: Invocation): Environment {
  const entries = readSettingsLayers(invocation).flatMap((settings) => Object.entries(getRecordAt(settings, 'env')));
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

export function readClaudeIdentity(invocation: Invocation): ProgramIdentity {
  const env = { ...invocation.env, ...readSettingsEnv(invocation) };
  const { CLAUDE_CODE_CLIENT_CERT: certFile, CLAUDE_CODE_CLIENT_KEY: keyFile } = env;
  const passphrase = env.CLAUDE_CODE_CLIENT_KEY_PASSPHRASE;
  return {
    clientCertificate: certFile && keyFile ? { certFile, keyFile, passphrase } : undefined,
    awsCredentialCommand: readSettingsLayers(invocation)
      .map((settings) => getStringAt(settings, 'awsCredentialExport'))
      .findLast(Boolean),
  };
}
