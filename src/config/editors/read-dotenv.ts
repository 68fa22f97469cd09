import { statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { readTextFile } from '../../util/read-text-file.ts';
import type { Environment } from '../resolve-settings.ts';

/** Returns no variables unless `path` is a file: a directory named `.env` is a Python virtual environment. */
export const readDotenv = (path: string): Environment =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? parseEnv(readTextFile(path) ?? '') : {};
