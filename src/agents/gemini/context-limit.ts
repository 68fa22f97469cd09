import { getValueAt } from '../../config/editors/values.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { selectLowerLimit } from '../select-lower-limit.ts';

/** Gemini CLI's threshold is a fraction of the context window, which it takes to be this size for every Gemini model. */
const CONTEXT_WINDOW_TOKENS = 1_048_576;
const DEFAULT_THRESHOLD = 0.5;

export const getCompressionThreshold = (contextLimit: number, userThreshold: unknown = DEFAULT_THRESHOLD): number =>
  selectLowerLimit(contextLimit / CONTEXT_WINDOW_TOKENS, userThreshold);

export function getContextLimitSettings(contextLimit: number | undefined, userSettings: JsonObject): JsonObject {
  if (!contextLimit) return {};
  const userThreshold = getValueAt(userSettings, 'model', 'compressionThreshold') ?? undefined;
  return { model: { compressionThreshold: getCompressionThreshold(contextLimit, userThreshold) } };
}
