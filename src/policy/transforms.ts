import { closest } from 'fastest-levenshtein';
import { TRANSFORMS } from '../engine/compress.ts';
import { UserError } from '../util/user-error.ts';
import { LINE_NUMBERS_TRANSFORM } from './compress-tool-result.ts';

export const REPEATS_TRANSFORM = 'repeats';

/** Every transform that can be disabled. */
export const ALL_TRANSFORM_NAMES = [...new Set([...TRANSFORMS, LINE_NUMBERS_TRANSFORM, REPEATS_TRANSFORM, 'pixel'])];

/** Throws a `UserError` for an unknown name in `names`. A typo would otherwise leave the transform enabled. */
export function validateTransformNames(names: readonly string[]): void {
  const unknownName = names.find((name) => !ALL_TRANSFORM_NAMES.includes(name));
  if (unknownName === undefined) return;
  throw new UserError(
    `Unknown transform "${unknownName}". Did you mean "${closest(unknownName, ALL_TRANSFORM_NAMES)}"? Valid transforms: ${ALL_TRANSFORM_NAMES.join(', ')}.`,
  );
}
