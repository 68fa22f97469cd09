import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { UserError } from '../util/user-error.ts';

const COMMANDS = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'chrome'];

function listDefaultPaths(env: NodeJS.ProcessEnv): string[] {
  if (process.platform === 'darwin') {
    return ['Google Chrome', 'Chromium'].flatMap((app) =>
      ['/', homedir()].map((root) => join(root, 'Applications', `${app}.app`, 'Contents/MacOS', app)),
    );
  }
  if (process.platform === 'win32') {
    const roots = [env.PROGRAMFILES, env['PROGRAMFILES(X86)'], env.LOCALAPPDATA].flatMap((root) => root ?? []);
    return ['Google/Chrome', 'Chromium'].flatMap((app) =>
      roots.map((root) => join(root, app, 'Application/chrome.exe')),
    );
  }
  const directories = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return COMMANDS.flatMap((command) => directories.map((directory) => join(directory, command)));
}

const isFile = (path: string) => statSync(path, { throwIfNoEntry: false })?.isFile();

/**
 * Returns `configuredPath` if given, or else the path of the installed Chrome or Chromium. Throws a UserError if there
 * is no such file.
 */
export function findChrome(configuredPath?: string, env = process.env): string {
  const executablePath = (configuredPath ? [configuredPath] : listDefaultPaths(env)).find(isFile);
  if (executablePath) return executablePath;
  const cause = configuredPath
    ? `There is no browser at ${configuredPath}.`
    : 'Found no Chrome or Chromium. Install one, or name it.';
  throw new UserError(`${cause} Set browser.executable or CAVEMAN_BROWSER_EXECUTABLE to the program's full path.`);
}
