import { LineCounter, parseAllDocuments } from 'yaml';

/**
 * Returns the value of each non-empty document in `source`. A syntax error or an unknown tag throws an error with the
 * line and column. `uniqueKeys: false` skips the duplicate key check, whose time is quadratic in the key count.
 */
export function parseYamlDocuments(source: string, { uniqueKeys = true } = {}): unknown[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(source, { lineCounter, uniqueKeys, prettyErrors: false, logLevel: 'error' });
  return documents.flatMap((document) => {
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (!error) return [document.toJS()].filter((value) => value != null);
    const { line, col } = lineCounter.linePos(error.pos[0]);
    // The text after a colon quotes `source`, which may contain a secret.
    throw new SyntaxError(`${error.message.replace(/\b: .*/s, '')} (${line}:${col})`);
  });
}
