// The interface that every format implements, and the context that it receives.
import type { ParsedQuery } from './select/parse-query.ts';
import type { SourceText } from './source-text.ts';
import type { TransformName } from './transforms.ts';
import type { LineRange } from './types.ts';

/** The context of one attempt to render a compressed candidate. */
export interface RenderContext {
  readonly parsedQuery: ParsedQuery;
  /** The line number of the source's first line in the original text; undefined inside an escaped string. */
  readonly firstLine: number | undefined;
  isTransformEnabled(transform: TransformName): boolean;
  /** Records that `transform` was applied. `note` tells the model how to read the output. */
  recordTransform(transform: TransformName, note?: string): void;
  /** Records that the source's lines in `range` were omitted. Without `range`, the omitted text is not entire lines. */
  recordOmission(range?: LineRange): void;
  /** Compresses `text` that is embedded in the current text. It omits content only if the current attempt is lossy. */
  compressNested(text: string): string;
  /** Returns the context of the same attempt with an empty query. */
  withoutQuery(): RenderContext;
}

/** A text parsed by one format. If neither method is defined, the text passes through unmodified. */
export interface ParsedDocument {
  /** Renders the text with no loss of information. */
  compressLossless?(context: RenderContext): string;
  /** Renders the text with omissions, targeting `budget` characters. */
  compressLossy?(context: RenderContext, budget: number): string;
}

export interface Format {
  name: string;
  /** If true, the format is never auto-detected and applies only when `options.type` names it. */
  explicitOnly?: boolean;
  /** If this transform is disabled, the format does not compress at all. */
  requiredTransform?: TransformName;
  /** The lossy budget: `ratio` of the lossless output's tokens, but at least `minTokens`. */
  tokenBudget?: { ratio: number; minTokens: number };
  /**
   * The fraction of tokens that lossy output must save. Lower than the default for formats that rarely omit needed
   * content.
   */
  minSavingRatio?: number;
  /** Whether every text of this format is a work list. Otherwise, `isWorkList` decides for each text. */
  isWorkList?: boolean;
  /** Returns undefined if `source` is not in this format. */
  parse(source: SourceText): ParsedDocument | undefined;
}
