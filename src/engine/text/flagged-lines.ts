/** Lines on their way through lossless transforms. */
export interface FlaggedLines {
  lines: string[];
  /** Truthy for each line that no transform may change: protected text, and the output of an earlier transform. */
  verbatimFlags: ArrayLike<number | boolean | undefined>;
}
