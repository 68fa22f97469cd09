// Updates one setting in caveman.yaml, preserving comments and all other settings.
import { isMap, parseDocument } from 'yaml';
import { applyFileChanges, createFileTransaction } from '../util/file-transaction.ts';
import { UserError } from '../util/user-error.ts';
import { MODES } from './proxy-settings.ts';
import { findSetting, resolveSettings } from './resolve-settings.ts';
import { parseYaml, settingsSchema } from './settings.ts';

const findKeyIgnoringCase = (group: unknown, key: string) =>
  isMap(group) ? group.items.map((pair) => String(pair.key)).find((name) => name.toLowerCase() === key) : undefined;

/** Removes the setting if `value` is undefined. */
export async function writeSetting(path: string, key: string, value: string | undefined): Promise<void> {
  const [, definition] = findSetting(settingsSchema, key);
  if (definition.secret)
    throw new UserError(
      `"${key}" is a secret and cannot be stored in the settings file. Set ${definition.env} instead.`,
    );
  // At start-up an unknown mode is only a warning, so that it does not stop an agent. Here it can be rejected.
  if (
    definition === settingsSchema.mode &&
    value !== undefined &&
    !MODES.some((mode) => mode === value.trim().toLowerCase())
  ) {
    throw new UserError(`Unknown mode "${value}". Choose from ${MODES.join(', ')}.`);
  }
  const transaction = createFileTransaction();
  const source = transaction.read(path) ?? '';
  await parseYaml(source, path);
  const document = parseDocument(source);

  // Preserve the letter case of existing keys, and create a mapping for each group that is empty or missing.
  const keyPath: string[] = [];
  const dottedKey = definition.key ?? key;
  for (const segment of findKeyIgnoringCase(document.contents, dottedKey) ? [dottedKey] : dottedKey.split('.')) {
    const group = keyPath.length > 0 ? document.getIn(keyPath) : document.contents;
    if (!isMap(group)) {
      if (value === undefined) return;
      if (keyPath.length > 0) document.setIn(keyPath, document.createNode({}));
      else document.contents = null;
    }
    keyPath.push(findKeyIgnoringCase(group, segment) ?? segment);
  }
  if (value === undefined) document.deleteIn(keyPath);
  else document.setIn(keyPath, /^(?:\d{1,15}|true|false)$/.test(value) ? JSON.parse(value) : value);

  resolveSettings(settingsSchema, { path, content: document.toJS() }, {});
  transaction.write(path, String(document));
  applyFileChanges(transaction.getChanges());
}
