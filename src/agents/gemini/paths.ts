import { join } from 'node:path';
import type { Environment } from '../../config/resolve-settings.ts';
import { getHomeDirectory } from '../directories.ts';

export const GEMINI_DIRECTORY_NAME = '.gemini';

export const getGeminiHome = (env: Environment): string => env.GEMINI_CLI_HOME || getHomeDirectory(env);

export const getGeminiConfigDirectory = (env: Environment): string => join(getGeminiHome(env), GEMINI_DIRECTORY_NAME);
