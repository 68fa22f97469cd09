/** The periods that the page offers. A key other than `today` and `all` means what it means to `--since`. */
export const PERIOD_LABELS = new Map([
  ['today', 'Today'],
  ['7d', '7 days'],
  ['30d', '30 days'],
  ['90d', '90 days'],
  ['all', 'All time'],
]);

export const DEFAULT_PERIOD = '30d';
