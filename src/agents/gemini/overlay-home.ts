// Gemini CLI has no flag that adds an MCP server, so it runs in an overlay of the user's home: symlinks to the existing
// entries, and a separate settings file. Its writes to the overlay are synced back to the real home after the run.
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { removeJsonValue, setJsonValue } from '../../config/editors/edit-json.ts';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { getArrayAt, getRecordAt, getStringAt } from '../../config/editors/values.ts';
import { applyFileChanges, createFileTransaction, isSymlink } from '../../util/file-transaction.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { createPrivateDirectory } from '../../util/private-file.ts';
import { GEMINI_DIRECTORY_NAME } from './paths.ts';

const SETTINGS_FILE = 'settings.json';
const CREDENTIALS_FILE = 'oauth_creds.json';
/** Records the initial state of the overlay, so that a later run can sync it back if this run is killed. */
const MANIFEST_FILE = '.caveman-mirror.json';
const EXCLUDED_FROM_SYNC = /^\.caveman-|^\.gemini$|^settings\.json$|\.(?:lock|tmp)$/;
const COPY_OPTIONS = { recursive: true, preserveTimestamps: true };

const listEntryNames = (directory: string) => (existsSync(directory) ? readdirSync(directory) : []);

function linkOrCopy(target: string, path: string): void {
  // Windows allows an unprivileged user to link to a directory, but not to a file.
  if (process.platform === 'win32' && existsSync(target) && statSync(target).isFile())
    cpSync(target, path, COPY_OPTIONS);
  else symlinkSync(target, path, 'junction');
}

export function populateOverlayHome(overlayHome: string, home: string, settings: JsonObject): void {
  const [realConfigDirectory, overlayConfigDirectory] = [
    join(home, GEMINI_DIRECTORY_NAME),
    join(overlayHome, GEMINI_DIRECTORY_NAME),
  ];
  // Sessions are stored in tmp/, and must be written directly to the real home.
  createPrivateDirectory(join(realConfigDirectory, 'tmp'));
  mkdirSync(overlayConfigDirectory);
  // Gemini CLI expands `~` to the overlay home.
  for (const entry of readdirSync(home, { withFileTypes: true })) {
    const isNeeded = entry.name !== GEMINI_DIRECTORY_NAME && (!entry.isFile() || entry.name === '.env');
    const target = join(home, entry.name);
    if (isNeeded && !overlayHome.startsWith(target + sep)) linkOrCopy(target, join(overlayHome, entry.name));
  }
  const names = listEntryNames(realConfigDirectory).filter((name) => name !== SETTINGS_FILE);
  for (const name of names) linkOrCopy(join(realConfigDirectory, name), join(overlayConfigDirectory, name));
  writeFileSync(join(overlayConfigDirectory, SETTINGS_FILE), JSON.stringify(settings, null, 2));
  writeFileSync(join(overlayHome, MANIFEST_FILE), JSON.stringify({ version: 1, home, names, settings }));
}

/** Applies the difference between `before` and `after` to `text`. */
function replayChanges(text: string, before: unknown, after: unknown, path: string[] = []): string {
  if (isDeepStrictEqual(before, after)) return text;
  if (!isRecord(before) || !isRecord(after))
    return after === undefined ? removeJsonValue(text, path) : setJsonValue(text, path, after);
  const keys = Object.keys({ ...before, ...after });
  return keys.reduce((edited, key) => replayChanges(edited, before[key], after[key], [...path, key]), text);
}

function syncSettings(overlaySettingsPath: string, realSettingsPath: string, initialSettings: JsonObject): void {
  const transaction = createFileTransaction();
  const text = transaction.read(realSettingsPath) ?? '';
  const edited = replayChanges(text, initialSettings, readJsoncFile(overlaySettingsPath));
  if (edited !== text) transaction.write(realSettingsPath, edited);
  applyFileChanges(transaction.getChanges());
}

/**
 * Copies every entry that is not a symlink, as it was created or replaced during the run. On conflict, the newer file
 * is kept.
 */
function syncFiles(sourceDirectory: string, targetDirectory: string): void {
  const filter = (source: string, target: string) =>
    lstatSync(source).isDirectory() || !existsSync(target) || lstatSync(source).mtimeMs > statSync(target).mtimeMs;
  for (const name of listEntryNames(sourceDirectory)) {
    if (!EXCLUDED_FROM_SYNC.test(name) && !isSymlink(join(sourceDirectory, name)))
      cpSync(join(sourceDirectory, name), join(targetDirectory, name), { ...COPY_OPTIONS, filter });
  }
}

function syncToRealHome(overlayHome: string, home: string, manifest: JsonObject): void {
  const [realConfigDirectory, overlayConfigDirectory] = [
    join(home, GEMINI_DIRECTORY_NAME),
    join(overlayHome, GEMINI_DIRECTORY_NAME),
  ];
  syncFiles(overlayHome, home);
  syncFiles(overlayConfigDirectory, realConfigDirectory);
  const remainingNames = listEntryNames(overlayConfigDirectory);
  if (!remainingNames.includes(SETTINGS_FILE)) return;
  syncSettings(
    join(overlayConfigDirectory, SETTINGS_FILE),
    join(realConfigDirectory, SETTINGS_FILE),
    getRecordAt(manifest, 'settings'),
  );
  const isSignedOut =
    getArrayAt(manifest, 'names').includes(CREDENTIALS_FILE) && !remainingNames.includes(CREDENTIALS_FILE);
  if (isSignedOut) rmSync(join(realConfigDirectory, CREDENTIALS_FILE), { force: true });
}

/** Syncs Gemini CLI's writes back to the real home, then removes every symlink from `overlayHome`. */
export function clearOverlayHome(overlayHome: string): void {
  const [manifest, overlayConfigDirectory] = [
    readJsoncFile(join(overlayHome, MANIFEST_FILE)),
    join(overlayHome, GEMINI_DIRECTORY_NAME),
  ];
  const home = getStringAt(manifest, 'home');
  if (home) syncToRealHome(overlayHome, home, manifest);
  rmSync(join(overlayHome, MANIFEST_FILE), { force: true });
  const paths = [overlayHome, overlayConfigDirectory].flatMap((directory) =>
    listEntryNames(directory).map((name) => join(directory, name)),
  );
  for (const path of paths.filter(isSymlink)) unlinkSync(path);
  rmSync(overlayConfigDirectory, { recursive: true, force: true });
}
