import { isString, type JsonNode } from '../json/parse-json.ts';
import { getLinePrefix } from '../source-text.ts';
import { findProtectedLines, getProtectedRatio } from './find-protected-lines.ts';

const MIN_CODE_CHARS = 600;
const MIN_CODE_RATIO = 0.7;

/** Returns true if any string in `node` contains a diff or source code. */
export function containsCode(node: JsonNode): boolean {
  if (!isString(node)) return node.text.includes('\\n') && (node.values?.some(containsCode) ?? false);
  if (/^"(?:@@ -\d|diff --git )/.test(node.text)) return true;
  if (node.text.length < MIN_CODE_CHARS || node.text.includes('```')) return false;
  return getProtectedRatio(findProtectedLines(JSON.parse(node.text).split('\n').map(getLinePrefix))) > MIN_CODE_RATIO;
}
