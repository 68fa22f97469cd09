import { join } from 'node:path';
import type { Environment } from '../../config/resolve-settings.ts';
import { getHomeDirectory } from '../directories.ts';

export const getOpencodeConfigDirectory = (env: Environment): string =>
  join(env.XDG_CONFIG_HOME || join(getHomeDirectory(env), '.config'), 'opencode');

export const getOpencodeDataDirectory = (env: Environment): string =>
  join(env.XDG_DATA_HOME || join(getHomeDirectory(env), '.local', 'share'), 'opencode');
