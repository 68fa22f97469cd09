/** Formats `items` as `a, b or c`. */
export const formatAlternatives = (items: readonly string[]): string =>
  new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(items);
