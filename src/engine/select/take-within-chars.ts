/** Returns the leading `items` that fit in `maxChars` characters, counting `separatorChars` more for each item. */
export function takeWithinChars(items: string[], maxChars: number, separatorChars = 0): string[] {
  let totalChars = 0;
  return items.filter((item) => {
    totalChars += item.length + separatorChars;
    return totalChars <= maxChars;
  });
}
