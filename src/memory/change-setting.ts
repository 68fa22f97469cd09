import { applyEdits, modify } from 'jsonc-parser';
import { memorySettings } from '../config/memory-settings.ts';
import { findSetting, resolveSettings } from '../config/resolve-settings.ts';
import { applyFileChanges, createFileTransaction } from '../util/file-transaction.ts';
import { isRecord } from '../util/is-record.ts';
import { getMemorySettingsPath } from './load-memory-settings.ts';
import { readMemorySection } from './settings-file.ts';

/** Resolves `inputKey` to a setting's name and definition. The "memory." prefix is optional. */
export const findMemorySetting = (inputKey: string) =>
  findSetting(memorySettings, /^memory\./i.test(inputKey) ? inputKey : `memory.${inputKey}`);

/** Returns the JSON path of `key` in `parent` as the file spells it: in any letter case, nested or dotted. */
function findJsonPath(parent: unknown, key: string): string[] {
  const names = isRecord(parent) ? Object.keys(parent) : [];
  const name = names.findLast((name) => `${key}.`.toLowerCase().startsWith(`${name}.`.toLowerCase()));
  if (!name || !isRecord(parent)) return key.split('.');
  return name.length === key.length ? [name] : [name, ...findJsonPath(parent[name], key.slice(name.length + 1))];
}

/** Sets one setting, or removes it if `rawValue` is undefined. Preserves the rest of the file, including comments. */
export function changeSetting(home: string, inputKey: string, rawValue: string | undefined): void {
  const path = getMemorySettingsPath(home);
  const [name, { key = inputKey }] = findMemorySetting(inputKey);
  const value =
    rawValue === undefined
      ? undefined
      : resolveSettings(memorySettings, { path: 'the command', content: { [key]: rawValue } }, {})[
          name as keyof typeof memorySettings
        ];
  const transaction = createFileTransaction();
  const source = transaction.read(path) ?? '';
  const section = readMemorySection(source, path);
  if (value === undefined && Object.keys(section).length === 0) return;
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  const updatedSource = applyEdits(source, modify(source, findJsonPath(section, key), value, { formattingOptions }));
  transaction.write(path, source ? updatedSource : `${updatedSource}\n`);
  applyFileChanges(transaction.getChanges());
}
