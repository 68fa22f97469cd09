// Resolves a settings file and the environment to typed values. Precedence: environment, then file, then default.
import { closest } from 'fastest-levenshtein';
import { isRecord } from '../util/is-record.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import type { Setting, SettingsSchema, SettingValues } from './setting.ts';

export type Environment = Record<string, string | undefined>;

const listSettingKeys = (schema: SettingsSchema) => Object.values(schema).flatMap(({ key }) => key ?? []);

/**
 * Finds the setting for `key`, case-insensitively. For an unknown key, throws an error that suggests the closest valid
 * key.
 */
export function findSetting(
  schema: SettingsSchema,
  key: string,
  locationSuffix = '',
): [name: string, definition: Setting] {
  const match = Object.entries(schema).find(([, definition]) => definition.key?.toLowerCase() === key.toLowerCase());
  if (match) return match;
  throw new UserError(
    `Unknown setting "${key}"${locationSuffix}. Did you mean "${closest(key.toLowerCase(), listSettingKeys(schema))}"?`,
  );
}

/** Yields the file's values by dotted key. Empty groups and null values are skipped. */
function* flattenSettings(schema: SettingsSchema, value: unknown, path: string): Generator<[string, unknown]> {
  if (value === null || value === undefined) return;
  const isSetting = listSettingKeys(schema).some((key) => key.toLowerCase() === path.toLowerCase());
  if (isSetting || !isRecord(value)) yield [path, value];
  else
    for (const [key, child] of Object.entries(value))
      yield* flattenSettings(schema, child, path ? `${path}.${key}` : key);
}

function parseSettingValue(definition: Setting, raw: unknown, source: string): unknown {
  try {
    return definition.parse(raw);
  } catch (error) {
    throw new UserError(`${source}: ${getErrorMessage(error)}.`);
  }
}

export function resolveSettings<SchemaType extends SettingsSchema>(
  schema: SchemaType,
  file: { path: string; content: unknown },
  env: Environment,
): SettingValues<SchemaType> {
  if (file.content != null && !isRecord(file.content)) {
    throw new UserError(
      `${file.path} must contain a mapping of setting keys, such as "${listSettingKeys(schema)[0]}".`,
    );
  }
  const values = Object.fromEntries(Object.entries(schema).map(([name, definition]) => [name, definition.default]));
  for (const [key, raw] of flattenSettings(schema, file.content, '')) {
    const [name, definition] = findSetting(schema, key, ` in ${file.path}`);
    if (definition.secret)
      throw new UserError(`"${key}" is a secret. Remove it from ${file.path} and set ${definition.env}.`);
    values[name] = parseSettingValue(definition, raw, `"${key}" in ${file.path}`);
  }
  for (const [name, definition] of Object.entries(schema)) {
    const raw = definition.env && env[definition.env];
    if (raw) values[name] = parseSettingValue(definition, raw, String(definition.env));
  }
  return values as SettingValues<SchemaType>;
}
