// Playwright collapses whitespace, which changes the meaning of code and of a multi-line field's value.
import { type AriaNode, getChildren, getPlainText, hasControlRole, iterateDescendants } from './aria-node.ts';

const PREFORMATTED_ROLE = /^(generic|code|textbox)$/;

const removeWhitespace = (text: string) => text.replace(/[\s\u200b\u00ad]+/g, '');

/** Runs in the page. Returns the text of each `<pre>` and `<textarea>`. */
export const readPreformattedTexts = (elements: HTMLElement[]): string[] =>
  elements
    .filter((element) => element.checkVisibility())
    // biome-ignore lint/performance/useDomNodeTextContent: textContent lacks the breaks between block elements.
    .map((element) => (element instanceof HTMLTextAreaElement ? element.value : element.innerText));

/** Gives each node the one of `texts`, in document order, from which its own text differs only in whitespace. */
export function restoreLineBreaks(tree: AriaNode[], texts: string[]): void {
  if (!texts.some((text) => text.includes('\n'))) return;
  const textsByKey = Map.groupBy(texts, removeWhitespace);
  const isControl = (node: AriaNode) => hasControlRole(node) || node.cursor !== undefined;
  for (const node of iterateDescendants(tree)) {
    if (!PREFORMATTED_ROLE.test(node.role) || iterateDescendants(node.children ?? []).some(isControl)) continue;
    const text = textsByKey.get(removeWhitespace(getPlainText(getChildren(node))))?.shift();
    if (text?.trim()) Object.assign(node, { text: text.trimEnd(), children: undefined });
  }
}
