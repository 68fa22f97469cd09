import type { RenderContext } from '../format.ts';
import { type JsonNode, printObject, stripQuotes } from '../json/parse-json.ts';
import { formatNoteLine } from '../render/markers.ts';

const MIN_DUPLICATE_CHARS = 300;

const formatPathStep = (key: string) => (/^$|[.[]/.test(key) ? `['${key}']` : `.${key}`);

/**
 * Replaces each later duplicate of a long value with a back-reference to the path of the first. Arrays are traversed
 * only if `includeArrays` is true, which is safe only when none of their items will be omitted.
 */
export function deduplicateJsonValues(root: JsonNode, includeArrays: boolean, context: RenderContext): JsonNode {
  if (!context.isTransformEnabled('duplicates')) return root;
  const pathsByText = new Map<string, string>();
  const visitNode = (node: JsonNode, path: string, isInArray: boolean): JsonNode => {
    const { text, keys, values } = node;
    if (text.length < MIN_DUPLICATE_CHARS) return node;
    // Objects inside arrays are left to the record encoding.
    const firstPath = isInArray && values ? path : pathsByText.getOrInsert(text, path);
    if (firstPath !== path) {
      context.recordTransform('duplicates');
      return { text: `"${formatNoteLine([`same as ${firstPath}`])}"` };
    }
    if (!values || (!includeArrays && (!keys || values.every((value) => value.values)) && values.length > 2))
      return node;
    const visited = values.map((value, index) =>
      visitNode(
        value,
        path + (keys ? formatPathStep(stripQuotes(keys[index] as string)) : `[${index}]`),
        isInArray || !keys,
      ),
    );
    if (visited.every((value, index) => value === values[index])) return node;
    const texts = visited.map((value) => value.text);
    return { text: keys ? printObject(keys, texts) : `[${texts.join(',')}]`, keys, values: visited };
  };
  return visitNode(root, '', false);
}
