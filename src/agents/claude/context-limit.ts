import type { Environment } from '../../config/resolve-settings.ts';
import { selectLowerLimit } from '../select-lower-limit.ts';

export const WINDOW_VARIABLE = 'CLAUDE_CODE_AUTO_COMPACT_WINDOW';

/** Claude Code compacts about 33,000 tokens below this window, or below the model's if that is smaller. */
export const getContextLimitEnv = (contextLimit: number | undefined, userEnv: Environment): Environment =>
  contextLimit ? { [WINDOW_VARIABLE]: String(selectLowerLimit(contextLimit, userEnv[WINDOW_VARIABLE])) } : {};
