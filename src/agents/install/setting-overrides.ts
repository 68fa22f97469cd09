// Replaces single values in an agent's JSON, TOML and `.env` files, so that reverting restores the original text.
import { isDeepStrictEqual, parseEnv } from 'node:util';
import { formatInlineToml, parseToml, tryParseToml } from '../../config/editors/toml.ts';
import { getValueAt } from '../../config/editors/values.ts';
import { UserError } from '../../util/user-error.ts';
import type { InstallContext } from './integration.ts';
import { openJsonSettings } from './json-settings.ts';
import { writeSettings } from './write-settings.ts';

export interface SettingOverride {
  file: string;
  path: string[];
  /** In a `.env` file, a string. In a TOML file, a string or an integer. */
  value: unknown;
  /** The environment variable that the agent ignores while this setting exists. */
  shadowedVariable?: string;
}

export interface AppliedOverride extends SettingOverride {
  /** Undefined if there was no value. */
  previous?: unknown;
  isContextLimit?: boolean;
}

interface SettingEditor {
  readValue(): unknown;
  /** Undefined removes the value. */
  writeValue(value: unknown): void;
}

const getLineEnding = (text: string) => (text.includes('\r\n') ? '\r\n' : '\n');

function openJsonSetting({ file, path }: SettingOverride, context: InstallContext): SettingEditor {
  const openSettings = (shouldInstall: boolean) =>
    openJsonSettings(file, { ...context, name: '', components: {}, shouldInstall });
  return {
    readValue: () => getValueAt(openSettings(true).readSettings(), ...path),
    writeValue: (value) => openSettings(value !== undefined).syncValue(path, value),
  };
}

/** Each possible edit is tried, and the first that parses to the expected value is kept. */
function openTomlSetting({ file, path }: SettingOverride, context: InstallContext): SettingEditor {
  const readText = () => context.transaction.read(file) ?? '';
  const readValue = () => getValueAt(parseToml(readText(), file), ...path);
  return {
    readValue,
    writeValue(value) {
      const [text, current] = [readText(), readValue()];
      const literal =
        typeof current === 'number'
          ? `(?<=${RegExp.escape(path.at(-1) ?? '')}["']?[ \\t]*=[ \\t]*)()[\\d_]+`
          : `(["'])${RegExp.escape(String(current))}\\1`;
      const matches = text.matchAll(new RegExp(value === undefined ? `^.*${literal}.*\\r?\\n?` : literal, 'gm'));
      const candidates =
        current === undefined
          ? [`${path.join('.')} = ${formatInlineToml(value)}${getLineEnding(text)}${text}`]
          : matches.map(({ 0: match, 1: quote, index }) => {
              const replacement = value === undefined ? '' : `${quote}${value}${quote}`;
              return text.slice(0, index) + replacement + text.slice(index + match.length);
            });
      const edited = [...candidates].find((candidate) => {
        const document = tryParseToml(candidate);
        return document && getValueAt(document, ...path) === value;
      });
      if (edited === undefined)
        throw new UserError(
          `Failed to edit ${path.join('.')} in ${file}. Write it as a plain string or integer, and retry.`,
        );
      writeSettings(context, file, edited);
    },
  };
}

/** The last assignment wins, so an override is a line at the end, and the user's own line stays. */
function openDotenvSetting({ file, path: [name = ''] }: SettingOverride, context: InstallContext): SettingEditor {
  const readText = () => context.transaction.read(file) ?? '';
  return {
    readValue: () => parseEnv(readText())[name],
    writeValue(value) {
      const line = `${name}=.* # caveman-ts`;
      let text = readText().replace(new RegExp(`^${line}\\r?\\n|(?:\\r?\\n)?^${line}$`, 'm'), '');
      if (value !== undefined && parseEnv(text)[name] !== value) {
        const [assignment, lineEnding] = [`${name}=${value} # caveman-ts`, getLineEnding(text)];
        text += /[^\n]$/.test(text) ? lineEnding + assignment : assignment + lineEnding;
      }
      writeSettings(context, file, text);
    },
  };
}

function openSetting(override: SettingOverride, context: InstallContext): SettingEditor {
  if (override.file.endsWith('.toml')) return openTomlSetting(override, context);
  return (override.file.endsWith('.env') ? openDotenvSetting : openJsonSetting)(override, context);
}

export const readSettingValue = (override: SettingOverride, context: InstallContext): unknown =>
  openSetting(override, context).readValue();

export const isSameSetting = (first: SettingOverride, second: SettingOverride): boolean =>
  first.file === second.file && isDeepStrictEqual(first.path, second.path);

/** `earlierOverride` is what an earlier call returned for this setting. Its `previous` is carried over. */
export function applyOverride(
  override: SettingOverride,
  context: InstallContext,
  earlierOverride?: AppliedOverride,
): AppliedOverride {
  const editor = openSetting(override, context);
  const current = editor.readValue();
  if (!isDeepStrictEqual(current, override.value)) editor.writeValue(override.value);
  const isOverridden = earlierOverride && isDeepStrictEqual(current, earlierOverride.value);
  return { ...override, previous: isOverridden ? earlierOverride.previous : current };
}

/** A value that the user has changed since is kept. */
export function revertOverride(override: AppliedOverride, context: InstallContext): void {
  const editor = openSetting(override, context);
  if (isDeepStrictEqual(editor.readValue(), override.value)) editor.writeValue(override.previous);
}
