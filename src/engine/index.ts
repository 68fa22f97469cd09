export { compress, TRANSFORMS } from './compress.ts';
export { detect } from './detect.ts';
export { EngineError, type EngineErrorCode } from './engine-error.ts';
export { estimateTokens } from './estimate-tokens.ts';
export { shrinkToolCatalog } from './formats/tools.ts';
export { toonDecode, toonEncode } from './json/toon.ts';
export { type OutlineOptions, outlineCode } from './outline/outline-code.ts';
export type { Compressed, CompressOptions, Query } from './types.ts';
