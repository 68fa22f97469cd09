// The schema of caveman.yaml, and its loader.
import { readTextFile } from '../util/read-text-file.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { browserPixelSettings } from './browser-pixel-settings.ts';
import { getCavemanHome, getSettingsPath } from './caveman-home.ts';
import { costSettings } from './cost-settings.ts';
import { middlewareSettings } from './middleware-settings.ts';
import { protectSettings } from './protect-settings.ts';
import { providerSettings } from './provider-settings.ts';
import { proxySettings } from './proxy-settings.ts';
import { type Environment, resolveSettings } from './resolve-settings.ts';
import type { SettingValues } from './setting.ts';
import { teamSettings } from './team-settings.ts';

export const settingsSchema = {
  ...proxySettings,
  ...protectSettings,
  ...costSettings,
  ...providerSettings,
  ...middlewareSettings,
  ...teamSettings,
  ...browserPixelSettings,
};

export interface ClientCertificate {
  certFile: string;
  keyFile: string;
  passphrase?: string;
}

/** How a wrapped program authenticates its own connections. Only a proxy that is dedicated to its run has these. */
export interface ProgramIdentity {
  clientCertificate?: ClientCertificate;
  /** A shell command that prints AWS credentials as JSON. It replaces the AWS credential chain. */
  awsCredentialCommand?: string;
}

export type Settings = SettingValues<typeof settingsSchema> & ProgramIdentity & { home: string; env: Environment };

export async function parseYaml(source: string, path: string): Promise<unknown> {
  const { parseYamlDocuments } = await import('../util/parse-yaml-documents.ts');
  let documents: unknown[];
  try {
    documents = parseYamlDocuments(source);
  } catch (error) {
    throw new UserError(`${path} is not valid YAML: ${getErrorMessage(error)}. Fix the syntax error and retry.`);
  }
  if (documents.length > 1)
    throw new UserError(`${path} contains multiple YAML documents. Remove the --- separators between them.`);
  return documents[0];
}

export async function loadSettings(env: Environment = process.env): Promise<Settings> {
  const home = getCavemanHome(env);
  const path = getSettingsPath(home);
  const source = readTextFile(path);
  const content = source === undefined ? undefined : await parseYaml(source, path);
  return { ...resolveSettings(settingsSchema, { path, content }, env), home, env };
}
