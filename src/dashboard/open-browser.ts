import { spawn } from 'node:child_process';

const OPEN_COMMANDS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ['open'],
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

/** Opens `url` in the default browser. Errors are ignored, because the caller also prints a link. */
export function openBrowser(url: string): void {
  const [program, ...args] = OPEN_COMMANDS[process.platform] ?? ['xdg-open'];
  spawn(program, [...args, url], { stdio: 'ignore', detached: true, windowsHide: true })
    .on('error', () => {})
    .unref();
}
