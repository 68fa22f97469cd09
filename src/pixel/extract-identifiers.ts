// A model infers illegible characters from context. A hash has no such context, so identifiers are sent as text.

/**
 * Matches text that looks like a placeholder, a UUID, an IP address, base64, or any other long word except the decimals
 * of a number.
 */
const CANDIDATE =
  /\{#\d+\}|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b\d{1,3}(?:\.\d{1,3}){3}\b|[a-z\d+/]{40,}=*|(?<![a-z\d]|\d\.(?=\d+\b))[a-z\d]{7,}/gi;

function isIdentifier(word: string): boolean {
  if (/[{.-]/.test(word) || /^[\da-f]*$/i.test(word.replace(/^0x/, ''))) return true;
  // `sha256sum` and `Utf8Decoder` are words; `x9fK2mQ` is not.
  return (
    (word.match(/\d+/g)?.length ?? 0) > 1 ||
    /\d{5}/.test(word) ||
    (word.match(/[a-z][A-Z]/g)?.length ?? 0) > word.length / 6
  );
}

/** Replaces the identifiers in `text` with `{#1}`, `{#2}` and so on, and returns them in that order. */
export function extractIdentifiers(text: string): { text: string; identifiers: string[] } {
  const placeholderNumbers = new Map<string, number>();
  const textWithPlaceholders = text.replace(CANDIDATE, (word) =>
    isIdentifier(word) ? `{#${placeholderNumbers.getOrInsert(word, placeholderNumbers.size + 1)}}` : word,
  );
  return { text: textWithPlaceholders, identifiers: [...placeholderNumbers.keys()] };
}
