// The overlay home's path appears in Gemini CLI's prompt and tool results. A run therefore takes the first free
// numbered directory, so that a resumed session finds its saved output and hits the provider's cache.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isProcessRunning } from '../../util/is-process-running.ts';
import { createPrivateDirectory } from '../../util/private-file.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { getErrorCode } from '../../util/user-error.ts';
import type { LaunchContext } from '../launcher.ts';
import { clearOverlayHome } from './overlay-home.ts';

const OWNER_PID_FILE = '.caveman-owner';

function isOrphaned(overlayHome: string): boolean {
  const ownerPid = Number(readTextFile(join(overlayHome, OWNER_PID_FILE)));
  return ownerPid > 0 && !isProcessRunning(ownerPid);
}

function releaseOverlayHome(overlayHome: string): void {
  clearOverlayHome(overlayHome);
  rmSync(overlayHome, { recursive: true, force: true });
}

function acquireNumberedDirectory(parentDirectory: string): string {
  createPrivateDirectory(parentDirectory);
  for (let index = 0; ; index++) {
    const overlayHome = join(parentDirectory, String(index));
    if (isOrphaned(overlayHome)) releaseOverlayHome(overlayHome);
    try {
      mkdirSync(overlayHome);
      writeFileSync(join(overlayHome, OWNER_PID_FILE), String(process.pid));
      return overlayHome;
    } catch (error) {
      if (getErrorCode(error) !== 'EEXIST') throw error;
    }
  }
}

/** Returns an empty directory, which is released when the run ends. */
export function acquireOverlayHome({ home, createTempDirectory, defer }: LaunchContext): string {
  let overlayHome: string;
  try {
    overlayHome = acquireNumberedDirectory(join(home, 'caveman-ts.gemini'));
  } catch {
    // CAVEMAN_HOME may be read-only.
    overlayHome = createTempDirectory();
  }
  defer(() => releaseOverlayHome(overlayHome));
  return overlayHome;
}
