import type { Format, ParsedDocument } from '../format.ts';
import type { SourceText } from '../source-text.ts';
import { codeFormat } from './code.ts';
import { compoundFormat } from './compound.ts';
import { configFormat } from './config.ts';
import { diagnosticsFormat } from './diagnostics.ts';
import { diffFormat } from './diff.ts';
import { escapedFormat } from './escaped.ts';
import { fileNamesFormat } from './file-names.ts';
import { htmlFormat } from './html.ts';
import { jsonFormat } from './json.ts';
import { listingFormat } from './listing.ts';
import { logFormat } from './log.ts';
import { pathsFormat } from './paths.ts';
import { markdownFormat, proseFormat } from './prose.ts';
import { searchFormat } from './search.ts';
import { tableFormat } from './table.ts';
import { testRunFormat } from './test-run.ts';
import { textFormat } from './text.ts';
import { threadsFormat } from './threads.ts';
import { toolsFormat } from './tools.ts';
import { accessibilityFormat, treeFormat } from './tree.ts';
import { xmlFormat } from './xml.ts';

/** In detection order: formats with the most reliable signatures come first. */
export const FORMATS: readonly Format[] = [
  jsonFormat,
  htmlFormat,
  escapedFormat,
  diffFormat,
  xmlFormat,
  searchFormat,
  pathsFormat,
  fileNamesFormat,
  accessibilityFormat,
  treeFormat,
  threadsFormat,
  tableFormat,
  markdownFormat,
  configFormat,
  codeFormat,
  testRunFormat,
  diagnosticsFormat,
  logFormat,
  listingFormat,
  proseFormat,
  textFormat,
  toolsFormat,
  compoundFormat,
];

/**
 * Parses `source` with the first matching format. If `requestedFormat` is given but does not match, the text passes
 * through unmodified.
 */
export function detectFormat(source: SourceText, requestedFormat?: Format): { format: Format; parsed: ParsedDocument } {
  if (requestedFormat) return { format: requestedFormat, parsed: requestedFormat.parse(source) ?? {} };
  for (const format of FORMATS) {
    const parsed = format.explicitOnly ? undefined : format.parse(source);
    if (parsed) return { format, parsed };
  }
  return { format: textFormat, parsed: {} };
}
