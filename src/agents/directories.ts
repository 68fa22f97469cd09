import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Environment } from '../config/resolve-settings.ts';

export const getHomeDirectory = (env: Environment): string =>
  (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();

/** Returns `directory` and all its ancestors, nearest first. */
export const listAncestorDirectories = (directory: string): string[] =>
  dirname(directory) === directory ? [directory] : [directory, ...listAncestorDirectories(dirname(directory))];

export const findRepositoryRoot = (directory: string): string | undefined =>
  listAncestorDirectories(directory).find((candidate) => existsSync(join(candidate, '.git')));
