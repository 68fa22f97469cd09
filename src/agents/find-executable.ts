import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Environment } from '../config/resolve-settings.ts';

const EXTENSIONS = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];

export const findExecutable = (command: string, env: Environment): string | undefined =>
  (env.PATH ?? env.Path ?? '')
    .split(delimiter)
    .filter(Boolean)
    .flatMap((directory) => EXTENSIONS.map((extension) => join(directory, command + extension)))
    .find(existsSync);
