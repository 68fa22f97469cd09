/** What the model sees in place of a result. It is stored as JSON, so the field names are fixed. */
export interface Replacement {
  text: string;
  /** PNG pages in base64, which follow the text. */
  images?: string[];
}

export interface Decision {
  key: string;
  /** For a checkpoint's stub, the key of the decision that the result got when it arrived. */
  evictedDecisionKey?: string;
  /** Undefined when the result passes through. */
  replacement?: Replacement;
  /**
   * True if what the model saw for this result cannot be reproduced with certainty, so that sending it changes the
   * history. Either the replacement was pruned or cannot be decoded, and the result now passes through; or the result
   * was sent both with and without its replacement during a store outage. Later requests have the flag too.
   */
  isUnreproducible?: boolean;
  /** Identifies the original. Only a lossy replacement shows it to the model. */
  handle?: string;
  lossy: boolean;
  /** The ids of the earlier texts that the replacement's back-references refer to. */
  referencedSourceIds: string[];
  reason: string;
  format: string;
  transforms: string[];
  tokensBefore: number;
  /** In record mode, the token count of the replacement that was not applied. */
  tokensAfter: number;
}
