// Takes Playwright's ARIA snapshot, and adds what it misses: lazy frames, rich text editors and clickable text.
import { setTimeout as delay } from 'node:timers/promises';
import type { Frame, Page } from 'playwright-core';
import { type AriaNode, iterateDescendants } from './aria-node.ts';
import { readPreformattedTexts, restoreLineBreaks } from './restore-line-breaks.ts';

const SNAPSHOT_TIMEOUT_MS = 30_000;
const FRAME_TIMEOUT_MS = 3000;
const MAX_EDITORS = 30;

/** Runs `query` on each frame that has a URL. A frame that fails or exceeds FRAME_TIMEOUT_MS yields undefined. */
export const queryFrames = <Result>(page: Page, query: (frame: Frame) => Promise<Result>) =>
  Promise.all(
    page
      .frames()
      .filter((frame) => frame.url())
      .map((frame) =>
        Promise.race([query(frame).catch(() => undefined), delay(FRAME_TIMEOUT_MS, undefined, { ref: false })]),
      ),
  );

export const isPageResponsive = async (page: Page): Promise<boolean> =>
  (await queryFrames(page, (frame) => frame.evaluate('true')))[0] !== undefined;

/**
 * Runs in the page. Annotates the elements that Playwright would miss, and returns true if a rich text editor contains
 * text.
 */
function annotateElements(): boolean {
  const roots: ParentNode[] = [document];
  for (const root of roots)
    for (const { shadowRoot } of root.querySelectorAll('*')) if (shadowRoot) roots.push(shadowRoot);
  const queryAll = <ElementType extends HTMLElement>(selector: string) =>
    roots.flatMap((root) => [...root.querySelectorAll<ElementType>(selector)]);
  const hasPointerCursor = (element: Element | null) => element && getComputedStyle(element).cursor === 'pointer';

  for (const frame of queryAll<HTMLIFrameElement>('iframe[loading=lazy]'))
    if (frame.checkVisibility()) frame.loading = 'eager';
  for (const element of queryAll('summary, :is(a, div, img, li, span, td, tr)[onclick]:not(:has([onclick]))'))
    element.style.cursor ||= 'pointer';
  for (const inlineElement of queryAll('span:not([role], :has(*)), a:not([role], [href])')) {
    if (
      inlineElement.textContent &&
      hasPointerCursor(inlineElement) &&
      !hasPointerCursor(inlineElement.parentElement) &&
      !inlineElement.closest('button, label')
    )
      inlineElement.role = 'button';
  }
  const editors = queryAll('[contenteditable]').filter(
    (element) => element.isContentEditable && !element.parentElement?.isContentEditable,
  );
  for (const editor of editors) editor.role ??= 'textbox';
  return editors.some(({ textContent }) => textContent);
}

async function readEditorText(page: Page, tree: AriaNode[]): Promise<void> {
  const emptyTextboxes = iterateDescendants(tree).filter(({ role, ref, text }) => role === 'textbox' && ref && !text);
  for (const node of emptyTextboxes.take(MAX_EDITORS)) {
    const text = await page
      .locator(`aria-ref=${node.ref}`)
      // biome-ignore lint/performance/useDomNodeTextContent: textContent runs paragraphs together.
      .evaluate((element: HTMLElement) => element.isContentEditable && element.innerText, undefined, {
        timeout: FRAME_TIMEOUT_MS,
      })
      .catch(() => undefined);
    if (text) Object.assign(node, { text: text.replace(/\s+/g, ' ').trim(), children: undefined });
  }
}

export async function takeSnapshot(page: Page): Promise<AriaNode[]> {
  const pendingTexts = queryFrames(page, (frame) => frame.locator('pre, textarea').evaluateAll(readPreformattedTexts));
  const hasEditorText = await queryFrames(page, (frame) => frame.evaluate(annotateElements));
  // Playwright waits for an empty frame until `timeout`, and then continues without it.
  const captureTree = (timeout: number) => page.ariaSnapshotJSON({ mode: 'ai', timeout }) as Promise<AriaNode[]>;
  const hasEmptyFrame = page.frames().some((frame) => !frame.url());
  const partialTree = hasEmptyFrame ? await captureTree(FRAME_TIMEOUT_MS).catch(() => undefined) : undefined;
  const tree = partialTree ?? (await captureTree(SNAPSHOT_TIMEOUT_MS));
  if (hasEditorText.includes(true)) await readEditorText(page, tree);
  const textsByFrame = await pendingTexts;
  restoreLineBreaks(
    tree,
    textsByFrame.flatMap((texts) => texts ?? []),
  );
  return tree;
}
