import type { JsonObject } from '../../util/is-record.ts';
import type { Invocation } from '../launcher.ts';
import { selectLowerLimit } from '../select-lower-limit.ts';
import { readCodexConfig } from './read-config.ts';

export const LIMIT_KEY = 'model_auto_compact_token_limit';

export const getContextLimitOverrides = (contextLimit: number | undefined, invocation: Invocation): JsonObject =>
  contextLimit ? { [LIMIT_KEY]: selectLowerLimit(contextLimit, readCodexConfig(invocation)[LIMIT_KEY]) } : {};
