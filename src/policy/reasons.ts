/** Why a result was or was not compressed. The keys are stored with each decision and request. */
export const REASON_DESCRIPTIONS = {
  shortened: 'text was omitted, with a handle to the original',
  compacted: 'compressed losslessly',
  short: 'too short to compress',
  too_large: 'too large to compress',
  not_smaller: 'no replacement was smaller',
  protected: 'a file, instructions or a report that must stay verbatim',
  protect_rule: 'a protect setting names it, so it was neither changed nor stored',
  error: 'flagged as an error, so nothing was omitted',
  retrieved: 'an original that the agent retrieved',
  asked_again: 'the agent repeated the call, so the result passed through',
  no_retrieve_tool: 'the request could not call caveman_retrieve, so nothing was omitted',
  backed_off: 'the agent often retrieves results of this format, so nothing was omitted',
  record: 'record mode',
  opaque: 'the request was not fully understood',
  deadline: 'compression exceeded its deadline',
  failed: 'compression failed',
  store_full: 'the store is full, so nothing was omitted',
  store_down: 'the store was unavailable',
  seen_whole: 'the model first saw it without the proxy',
  unknown_history: 'an earlier result was sent uncompressed, because the store could not be read',
} as const;

export type Reason = keyof typeof REASON_DESCRIPTIONS;
