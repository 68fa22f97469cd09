/** Transforms that lose no information. */
const LOSSLESS_TRANSFORMS = [
  'ansi',
  'padding',
  'duplicates',
  'prefixes',
  'group',
  'minify',
  'records',
  'toon',
  'unescape',
] as const;

/** Transforms that omit text. If `select` is disabled, none of them runs. */
const LOSSY_TRANSFORMS = ['select', 'clip', 'timestamps', 'context'] as const;

export const TRANSFORM_NAMES = [...LOSSLESS_TRANSFORMS, ...LOSSY_TRANSFORMS];

export type TransformName = (typeof TRANSFORM_NAMES)[number];
