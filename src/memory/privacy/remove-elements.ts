/**
 * Removes every element named in `tagNames` (case-insensitive), including its content. Elements may nest, and an
 * unclosed element extends to the end of `text`.
 */
export function removeElements(text: string, tagNames: string[]): string {
  if (!text.includes('<')) return text;
  let result = '';
  let offset = 0;
  let openTagName = '';
  let depth = 0;
  for (const tag of text.matchAll(
    new RegExp(`<[ \\t]{0,8}(/?)[ \\t]{0,8}(${tagNames.join('|')})(?:\\s[^<>]{0,200})?>`, 'gi'),
  )) {
    const [tagText, slash, name = ''] = tag;
    if (depth === 0) {
      result += text.slice(offset, tag.index);
      openTagName = name.toLowerCase();
    }
    if (name.toLowerCase() === openTagName) depth = Math.max(0, depth + (slash ? -1 : 1));
    offset = tag.index + tagText.length;
  }
  return depth > 0 ? result : result + text.slice(offset);
}
