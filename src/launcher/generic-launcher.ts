// The launcher for any program that reads its base URLs from the environment variables of the providers' SDKs.
import type { Launcher } from '../agents/launcher.ts';
import { getTokenHeaderEnv } from '../agents/run-environment.ts';

const launcher: Launcher = {
  async launch({ args, env }, { connect }) {
    const anthropic = await connect('anthropic', { userBaseUrl: env.ANTHROPIC_BASE_URL });
    const openai = await connect('openai', {
      userBaseUrl: env.OPENAI_BASE_URL || env.OPENAI_API_BASE,
      versionPath: '/v1',
    });
    // Google's SDK has no environment variable for custom headers.
    const gemini = await connect('gemini', { userBaseUrl: env.GOOGLE_GEMINI_BASE_URL, requiresLocalProxy: true });
    const hasAnthropicKey = env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN;
    return {
      args,
      env: {
        ANTHROPIC_BASE_URL: anthropic.url,
        OPENAI_BASE_URL: openai.url,
        OPENAI_API_BASE: openai.url,
        GOOGLE_GEMINI_BASE_URL: gemini.url,
        ...getTokenHeaderEnv(env, 'ANTHROPIC_CUSTOM_HEADERS', anthropic.token),
        ...getTokenHeaderEnv(env, 'OPENAI_CUSTOM_HEADERS', openai.token),
        ...(anthropic.token && !hasAnthropicKey && { ANTHROPIC_API_KEY: anthropic.token }),
        ...(openai.token && !env.OPENAI_API_KEY && { OPENAI_API_KEY: openai.token }),
      },
    };
  },
};

export default launcher;
