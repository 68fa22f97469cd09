// Aider inlines files and command output in its prompts. It sends no tool results, so its requests are only measured.
import { join, resolve } from 'node:path';
import { readDotenv } from '../../config/editors/read-dotenv.ts';
import { deepMerge, getRecordAt, getStringAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { parseYaml } from '../../config/settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { appendOptions, extractOption } from '../command-line-options.ts';
import { findRepositoryRoot, getHomeDirectory } from '../directories.ts';
import type { Invocation, Launcher } from '../launcher.ts';

/** The paths at which Aider looks for the file `name`, in increasing order of precedence. */
const listSearchPaths = ({ env, cwd }: Invocation, name: string) =>
  [getHomeDirectory(env), findRepositoryRoot(cwd) ?? cwd, cwd].map((directory) => join(directory, name));

async function readConfig(invocation: Invocation): Promise<JsonObject> {
  const explicitPaths = extractOption(invocation.args, '-c', '--config').values;
  const files = [
    ...listSearchPaths(invocation, '.aider.conf.yml'),
    ...explicitPaths.map((path) => resolve(invocation.cwd, path)),
  ];
  const layers = await Promise.all(files.map((file) => parseYaml(readTextFile(file) ?? '', file)));
  return deepMerge(...layers.map((layer) => getRecordAt(layer)));
}

const parseEnvAssignments = (assignments: unknown): Environment =>
  Object.fromEntries(
    [assignments ?? []].flat().map((assignment) => `${assignment}`.split(/=(.*)/s, 2).map((part) => part.trim())),
  );

const launcher: Launcher = {
  async launch(invocation, { connect }) {
    const { args, cwd } = invocation;
    const config = await readConfig(invocation);
    const envFile =
      extractOption(args, '--env-file').values.at(-1) ??
      invocation.env.AIDER_ENV_FILE ??
      getStringAt(config, 'env-file');
    const dotenvs = [...listSearchPaths(invocation, '.env'), ...(envFile ? [resolve(cwd, envFile)] : [])].map(
      readDotenv,
    );
    // Our --set-env replaces the `set-env` in the user's config, so those assignments are passed as environment
    // variables.
    const configEnv = parseEnvAssignments(invocation.env.AIDER_SET_ENV ?? config['set-env']);
    const env: Environment = Object.assign(
      {},
      invocation.env,
      ...dotenvs,
      configEnv,
      parseEnvAssignments(extractOption(args, '--set-env').values),
    );
    const openaiApiBase =
      extractOption(args, '--openai-api-base').values.at(-1) ??
      env.AIDER_OPENAI_API_BASE ??
      getStringAt(config, 'openai-api-base');

    const anthropicUrl = (env.ANTHROPIC_API_BASE || env.ANTHROPIC_BASE_URL)?.replace(/\/v1\/messages$/, '');
    const routes = [
      ['ANTHROPIC_API_BASE', 'anthropic', anthropicUrl, ''],
      ['OPENAI_BASE_URL', 'openai', env.OPENAI_BASE_URL || openaiApiBase || env.OPENAI_API_BASE, '/v1'],
      ['GEMINI_API_BASE', 'gemini', env.GEMINI_API_BASE, '/v1beta'],
      ['OPENROUTER_API_BASE', 'openai', env.OPENROUTER_API_BASE || 'https://openrouter.ai/api/v1', '/v1'],
      ['DEEPSEEK_API_BASE', 'openai', env.DEEPSEEK_API_BASE || 'https://api.deepseek.com/beta', '/v1'],
    ] as const;
    const options: string[] = [];
    for (const [variable, upstream, userBaseUrl, versionPath] of routes) {
      const { url } = await connect(upstream, { userBaseUrl, versionPath, requiresLocalProxy: true });
      // Unlike an environment variable, --set-env takes precedence over a .env file.
      options.push(`--set-env=${variable}=${url}`);
    }
    return {
      args: appendOptions(args, options),
      env: configEnv,
      notice: 'Aider sends no tool results, so its requests are only measured.',
    };
  },
};

export default launcher;
