import { join, resolve } from 'node:path';
import { getHomeDirectory } from '../agents/directories.ts';
import { loadProtectRules } from '../config/load-protect-rules.ts';
import { memorySettings } from '../config/memory-settings.ts';
import type { ProtectRules } from '../config/protect-settings.ts';
import { type Environment, resolveSettings } from '../config/resolve-settings.ts';
import type { SettingValues } from '../config/setting.ts';
import { readTextFile } from '../util/read-text-file.ts';

export interface MemorySettings extends SettingValues<typeof memorySettings> {
  dataDir: string;
  modelDir: string;
  protectRules: ProtectRules;
  home: string;
  env: Environment;
}

export const getMemorySettingsPath = (home: string): string => join(home, '.cave', 'settings.json');

export async function loadMemorySettings(env: Environment = process.env): Promise<MemorySettings> {
  const home = getHomeDirectory(env);
  const path = getMemorySettingsPath(home);
  const source = readTextFile(path);
  const content = source && (await import('./settings-file.ts')).readMemorySection(source, path);
  const values = resolveSettings(memorySettings, { path, content: content || undefined }, env);
  const resolveDirectory = (directory: string) => resolve(directory.replace(/^~(?=[/\\]|$)/, () => home));
  const dataDir = resolveDirectory(values.dataDir || '~/.cavemem');
  return {
    ...values,
    dataDir,
    modelDir: resolveDirectory(values.modelDir || join(dataDir, 'models')),
    protectRules: await loadProtectRules(env),
    home,
    env,
  };
}
