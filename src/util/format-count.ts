/** Formats `count` with a pluralized `noun`, as in "1 request" and "1,200 requests". */
export const formatCount = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US', { maximumFractionDigits: 0 })} ${noun}${count === 1 ? '' : 's'}`;
