import stripAnsi from 'strip-ansi';
import { getErrorMessage } from '../util/user-error.ts';

/** Summarizes a Playwright error and its retry log in one line. */
export function explainFailure(error: unknown): string {
  const log = stripAnsi(getErrorMessage(error));
  if (log.includes('intercepts pointer events')) return 'Another element covers it. Close that dialog or banner first.';
  const state = /element is not (enabled|visible|editable|stable)/.exec(log)?.[1];
  if (state) return `The element is not ${state}. Take a snapshot to see why.`;
  if (log.includes('Element is not an <input>')) return 'The element takes no text. Use the reference of a field.';
  if (log.includes('ERR_CACHE_MISS'))
    return 'That page was the answer to a form, which is not sent again. Open an address.';
  if (log.includes('Download is starting')) return 'That address is a file to download, not a page.';
  if (/Timeout \d+ms exceeded/.test(log)) {
    return 'The page did not answer in time. Take a snapshot to see what happened, or open an address to start afresh.';
  }
  return log.split('\n', 1)[0]?.replace(/^\w+\.\w+: /, '') ?? '';
}
