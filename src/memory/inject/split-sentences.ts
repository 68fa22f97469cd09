/** Splits Markdown `text` into sentences and list items, without code blocks, tables, list markers or emphasis. */
export const splitSentences = (text: string): string[] =>
  text
    .replaceAll(/```[\s\S]*?(?:```|$(?![\s\S]))|^\|.*|\*\*/gm, '')
    .split(/\n|(?<=[^\d\s][.!?]|\d{2}\.) +/)
    .map((sentence) => sentence.replace(/^\s*(?:[-*>]|\d+[.)]) /, '').trim())
    .filter((sentence) => /\w/.test(sentence));
