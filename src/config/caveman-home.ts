import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from './resolve-settings.ts';

export const getCavemanHome = (env: Environment = process.env): string =>
  resolve(env.CAVEMAN_HOME || join(homedir(), '.caveman'));

export const getSettingsPath = (home: string): string => join(home, 'caveman.yaml');
