/** Scripts written without spaces or with attached particles: Thai, Lao, Burmese, Khmer, kana, Han, Hangul. */
export const UNSPACED_SCRIPT =
  /[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\u{20000}-\u{3ffff}]/gu;

const CAMEL_CASE_BOUNDARY = /(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/;

/** Splits a camelCase identifier into words. Any other `word` is returned as the only element. */
export const splitCamelCase = (word: string): string[] => word.split(CAMEL_CASE_BOUNDARY);

/**
 * Builds the text for the FTS index: `content`, followed by the words of its camelCase identifiers. Each character of
 * an unspaced script becomes a token, so that any substring can be matched as a phrase.
 */
export function buildIndexText(content: string): string {
  const identifiers = new Set(content.match(/[A-Za-z\d]+/g)?.filter((word) => CAMEL_CASE_BOUNDARY.test(word)));
  const parts = [...identifiers].map((identifier) => splitCamelCase(identifier).join(' '));
  return [content.normalize('NFKC').replaceAll(UNSPACED_SCRIPT, ' $& '), ...parts].join('\n');
}
