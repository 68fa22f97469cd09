/** What the agent is looking for. It guides selection and never appears in the output. */
export interface Query {
  /** The user's request. */
  task?: string;
  /** The latest assistant text before the tool call. */
  lastWords?: string;
  /** The call's arguments, as text. */
  call?: string;
}

export interface CompressOptions {
  query?: Query;
  /** Whether text may be omitted. If `false`, only lossless transforms apply. Default: `true`. */
  lossy?: boolean;
  /** The first line of lossy output, which says how to retrieve the original. Its tokens count against the saving. */
  marker?: string;
  /**
   * True if the text is a log or table opened by a read tool, so its line numbers do not mark it as verbatim content.
   */
  dataFile?: boolean;
  /** A format to use instead of the detected one. */
  type?: string;
  /** Names of transforms and formats to disable. */
  disabled?: readonly string[];
}

/** The half-open range [`start`, `end`) of zero-based line indexes. */
export type LineRange = [start: number, end: number];

/** Which lines of a text are missing from its lossy form. */
export interface Omissions {
  /** The lines that were omitted entirely. */
  lines: LineRange[];
  /** Whether other text was omitted too, such as a part of a line or of an escaped string. */
  hasUnlocated: boolean;
}

export interface Compressed {
  /** The compressed text, or the input itself if no transform made it smaller. */
  text: string;
  format: string;
  /** Names of the transforms applied to `text`; empty if `text` equals the input. */
  transforms: string[];
  /** Whether text was omitted, in which case the original must remain retrievable. */
  lossy: boolean;
  /** Present if `lossy` is true. */
  omissions?: Omissions;
  tokensBefore: number;
  tokensAfter: number;
}
