// The subcommands of `caveman config` and `cavemem config`, which differ only in their settings file.
import type { Command } from 'commander';
import { redactSettingValue } from '../config/redact-setting.ts';
import type { Setting, SettingsSchema } from '../config/setting.ts';
import { printReport } from './print-report.ts';

export interface SettingsFile {
  schema: SettingsSchema;
  /** The command that edits this file, such as `caveman config`. */
  commandName: string;
  /** Keys shown as examples in the help. */
  exampleKeys: string;
  /** Printed after a change is saved. */
  savedNote?: string;
  getPath(): string;
  /** Resolves to the effective values, by setting name. */
  loadSettings(): Promise<object>;
  /** Resolves `key` as the user typed it. Throws if it is unknown. */
  findSetting(key: string): [name: string, definition: Setting];
  /** Removes the setting if `value` is undefined. */
  writeSetting(key: string, value: string | undefined): Promise<void> | void;
}

interface PrintOptions {
  json?: boolean;
}

const formatValue = (value: unknown) =>
  typeof value === 'object' ? (value === null ? '' : JSON.stringify(value)) : String(value);

/** Returns the effective value of every setting, with secrets redacted. */
async function readRows(file: SettingsFile) {
  const settings = await file.loadSettings();
  return Object.entries(file.schema).map(([name, definition]) => ({
    name,
    key: definition.key ?? definition.env,
    value: redactSettingValue(definition, Reflect.get(settings, name)),
    description: definition.description,
  }));
}

type Row = Awaited<ReturnType<typeof readRows>>[number];

const formatRow = ({ key, value }: Row) => `${key}: ${formatValue(value)}`.trimEnd();

function printRows(rows: Row[], json: boolean | undefined, lines: string[]): void {
  printReport(Object.fromEntries(rows.map(({ key, value }) => [key, value])), json, () => lines.join('\n'));
}

export function addConfigCommands(command: Command, file: SettingsFile): void {
  async function printDescriptions({ json }: PrintOptions): Promise<void> {
    const rows = await readRows(file);
    printRows(rows, json, [
      ...rows.map((row) => `${formatRow(row)}\n  ${row.description}`),
      `\nSettings file: ${file.getPath()}. Change a value with: ${file.commandName} set KEY VALUE`,
    ]);
  }

  async function printValues(key: string | undefined, { json }: PrintOptions): Promise<void> {
    const rows = await readRows(file);
    if (!key) return printRows(rows, json, rows.map(formatRow));
    const [name] = file.findSetting(key);
    printReport(rows.find((row) => row.name === name)?.value, json, formatValue);
  }

  async function saveSetting(key: string, value: string | undefined): Promise<void> {
    const [, { env }] = file.findSetting(key);
    await file.writeSetting(key, value);
    console.log(`Saved in ${file.getPath()}. ${file.savedNote ?? ''}`.trimEnd());
    if (env && process.env[env]) console.error(`${env} is set, and overrides the file.`);
  }

  command
    .command('show', { isDefault: true })
    .description('print every setting with its description')
    .option('--json', 'print JSON')
    .action(printDescriptions);
  command
    .command('get')
    .description('print the effective value of one setting, or of all')
    .argument('[key]', `such as ${file.exampleKeys}`)
    .option('--json', 'print JSON')
    .action(printValues);
  command
    .command('set <key> <value>')
    .description('change a setting in the file; separate the items of a list with commas')
    .action(saveSetting);
  command
    .command('unset <key>')
    .description('reset a setting to its default')
    .action((key: string) => saveSetting(key, undefined));
  command
    .command('path')
    .description('print the path of the settings file')
    .action(() => console.log(file.getPath()));
}
