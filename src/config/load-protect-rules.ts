import { readTextFile } from '../util/read-text-file.ts';
import { getCavemanHome, getSettingsPath } from './caveman-home.ts';
import { type ProtectRules, protectSettings } from './protect-settings.ts';
import { type Environment, resolveSettings } from './resolve-settings.ts';

/** Loads only the `protect` settings. A hook calls it, so the YAML parser is loaded only if the file may have them. */
export async function loadProtectRules(env: Environment): Promise<ProtectRules> {
  const path = getSettingsPath(getCavemanHome(env));
  if (/protect/i.test(readTextFile(path) ?? '')) return (await import('./settings.ts')).loadSettings(env);
  return resolveSettings(protectSettings, { path, content: undefined }, env);
}
