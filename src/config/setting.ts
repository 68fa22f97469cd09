// The type of a setting definition, and the shared value parsers.

export interface Setting<Value = unknown> {
  /** Dotted path in the settings file. A setting without one can only come from the environment. */
  key?: string;
  /** The environment variable that overrides the file. */
  env?: string;
  description: string;
  default: Value;
  /** Parses a raw value from the file or the environment. Throws an error that states the expected format. */
  parse(raw: unknown): Value;
  /** If true, the value is read only from the environment, and its key in the file is a start-up error. */
  secret?: boolean;
}

export type SettingsSchema = Record<string, Setting>;

export type SettingValues<SchemaType extends SettingsSchema> = {
  [Name in keyof SchemaType]: ReturnType<SchemaType[Name]['parse']> | SchemaType[Name]['default'];
};

export function defineSetting<Value, Default extends Value | undefined = Value>(
  definition: Omit<Setting<Value>, 'default'> & { default: Default },
): Omit<Setting<Value>, 'default'> & { default: Default } {
  return definition;
}

export function parseString(raw: unknown): string {
  if (typeof raw === 'object') throw new Error('expected a string');
  return String(raw).trim();
}

export function parseBoolean(raw: unknown): boolean {
  const normalized = parseString(raw).toLowerCase();
  if (/^(1|true|on|yes)$/.test(normalized)) return true;
  if (/^(0|false|off|no)$/.test(normalized)) return false;
  throw new Error('expected true or false');
}

/** Returns NaN for an empty string, which `Number` would convert to 0. */
const toNumber = (raw: unknown): number => Number(parseString(raw).replaceAll('_', '') || Number.NaN);

export const createRangeParser =
  (min: number, max: number) =>
  (raw: unknown): number => {
    const value = toNumber(raw);
    if (!(value >= min && value <= max)) throw new Error(`expected a number from ${min} to ${max}`);
    return value;
  };

export function parseNonNegativeInteger(raw: unknown): number {
  const value = toNumber(raw);
  if (!Number.isSafeInteger(value) || value < 0) throw new Error('expected a non-negative integer');
  return value;
}

/** Accepts an array, or a string separated by commas or newlines. */
export const parseList = (raw: unknown): string[] =>
  (Array.isArray(raw) ? raw : parseString(raw).split(/[,\n]/))
    .filter((item) => item !== null)
    .map(parseString)
    .filter(Boolean);

export const createEnumParser =
  <const Choice extends string>(...choices: Choice[]) =>
  (raw: unknown): Choice => {
    const choice = choices.find((name) => name.toLowerCase() === parseString(raw).toLowerCase());
    if (!choice) throw new Error(`expected one of ${choices.join(', ')}`);
    return choice;
  };

export function parseHttpUrl(raw: unknown): string {
  const url = URL.parse(parseString(raw));
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('expected a URL that starts with http:// or https://');
  return url.href.replace(/\/+$/, '');
}
