/**
 * Keeps the first `maxChars` characters of `text`, ending at a word boundary if possible so that no path or number is
 * split.
 */
export function truncateEnd(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const end = Math.max(text.lastIndexOf(' ', maxChars), text.lastIndexOf('\n', maxChars));
  return `${text.slice(0, end > maxChars / 2 ? end : maxChars).replace(/[\ud800-\udbff]$/, '')} …`;
}

/** Keeps the last `maxChars` characters of `text`, starting at a line boundary if possible. */
function truncateStart(text: string, maxChars: number): string {
  const end = text.slice(-maxChars);
  const lineStart = end.indexOf('\n') + 1;
  return end.slice(lineStart < maxChars / 2 ? lineStart : 0).replace(/^[\udc00-\udfff]/, '');
}

/**
 * Keeps the start and end of `text` around an omission marker. `alreadyOmittedChars` counts the characters that the
 * caller has already removed from the middle.
 */
export function truncateMiddle(text: string, maxChars: number, alreadyOmittedChars = 0): string {
  if (text.length <= maxChars) return text;
  const [start, end] = [truncateEnd(text, maxChars / 2), truncateStart(text, maxChars / 2)];
  const omittedChars = alreadyOmittedChars + text.length - start.length - end.length + ' …'.length;
  return `${start} [${omittedChars} characters left out]\n${end}`;
}

export const toSingleLine = (text: string, maxChars: number): string =>
  truncateEnd(text.replaceAll(/\s+/g, ' ').trim(), maxChars);
