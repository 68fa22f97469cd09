// Performs one action with real input events.
import type { Locator, Page } from 'playwright-core';
import { UserError } from '../util/user-error.ts';
import { iterateDescendants } from './aria-node.ts';
import { PASSWORD_FIELD } from './password-masker.ts';
import { createStaleReferenceError, findReference, type References, type Target } from './references.ts';
import type { Action } from './request.ts';

const MAX_OPTIONS_IN_ERROR = 30;

/**
 * Runs in the page. Scrolls the nearest scrollable ancestor of `start`, or else the largest scrollable element, and
 * returns a message with the new position.
 */
function scrollPane(start: Element, direction: string): string {
  const root = document.scrollingElement ?? document.documentElement;
  const isScrollable = (pane: Element) =>
    pane.scrollHeight > pane.clientHeight + 1 &&
    (pane === root || /auto|scroll/.test(getComputedStyle(pane).overflowY));
  let ancestor: Element | null | undefined = start;
  while (ancestor && !isScrollable(ancestor))
    ancestor = ancestor.parentElement ?? (ancestor.getRootNode() as ShadowRoot).host;
  const getArea = (pane: Element) => pane.clientWidth * pane.clientHeight;
  const pane =
    ancestor ?? [...document.querySelectorAll('*')].filter(isScrollable).sort((a, b) => getArea(b) - getArea(a))[0];
  if (!pane) return 'Nothing scrolls here.';
  const distance = /top|bottom/.test(direction) ? pane.scrollHeight : pane.clientHeight * 0.9;
  pane.scrollBy({ top: /up|top/.test(direction) ? -distance : distance, behavior: 'instant' });
  return `Scrolled to ${Math.round((100 * pane.scrollTop) / (pane.scrollHeight - pane.clientHeight))}%.`;
}

async function locateTarget(page: Page, references: References, ref: string): Promise<[Locator, Target]> {
  const target = findReference(references, ref);
  if (!target) throw new UserError(`The page has no "${ref}". Use a reference from the snapshot, such as button1.`);
  const element = page.locator(`aria-ref=${target.node.ref}`);
  // `count()` throws if the element's frame is detached.
  const countElements = () => element.count().catch(() => 0);
  // A snapshot of the element invalidates its reference if its name has changed, for example from Save to Delete.
  if (
    (await countElements()) &&
    (await element.ariaSnapshotJSON({ mode: 'ai', depth: 1 })) &&
    (await countElements())
  ) {
    return [element, target];
  }
  throw createStaleReferenceError(target.ref);
}

async function selectOptions(element: Locator, { ref, node }: Target, requestedOptions: string[]): Promise<void> {
  const options = await element.evaluate((list) =>
    list instanceof HTMLSelectElement ? [...list.options].map(({ label, value }) => ({ label, value })) : undefined,
  );
  if (!options) throw new UserError(`${ref} is not a plain list. Click it, then click the option that appears.`);
  const selections = requestedOptions.map((text) => {
    const index = [
      options.findIndex(({ label }) => label === text),
      options.findIndex(({ value }) => value === text),
      options.findIndex(({ label }) => label.toLowerCase() === text.trim().toLowerCase()),
    ].find((matchIndex) => matchIndex >= 0);
    if (index !== undefined) return { index };
    const names = [...iterateDescendants(node.children ?? [])].map(({ name }) => name);
    const overflowNote = names.length > MAX_OPTIONS_IN_ERROR ? ` and ${names.length - MAX_OPTIONS_IN_ERROR} more` : '';
    throw new UserError(
      `${ref} has no "${text}". It has: ${names.slice(0, MAX_OPTIONS_IN_ERROR).join(' | ')}${overflowNote}`,
    );
  });
  await element.selectOption(selections);
}

/**
 * Performs `action` and returns its status message, if any. Calls `onPassword` with text that is typed into a password
 * field.
 */
export async function performAction(
  page: Page,
  references: References,
  action: Action,
  onPassword: (password: string) => void,
): Promise<string | undefined> {
  if (action.op === 'press') return void (await page.keyboard.press(action.key));
  if (action.op === 'scroll') {
    const start = action.ref ? (await locateTarget(page, references, action.ref))[0] : page.locator('html').first();
    return start.evaluate(scrollPane, action.direction ?? 'down');
  }
  const [element, target] = await locateTarget(page, references, action.ref);
  if (action.op === 'select') return void (await selectOptions(element, target, action.options));
  if (action.op === 'type') {
    if (await element.evaluate((field, selector) => field.matches(selector), PASSWORD_FIELD)) onPassword(action.text);
    await element.fill(action.text);
    if (action.submit) await page.keyboard.press('Enter');
    return undefined;
  }
  // A styled checkbox is often covered by its own label. Force the click in that case, as a user would click the label.
  const force = await element.evaluate((input) => {
    if (!(input instanceof HTMLInputElement) || !/^(checkbox|radio)$/.test(input.type) || input.disabled) return false;
    input.scrollIntoView({ block: 'nearest', behavior: 'instant' });
    const { x, y, width, height } = input.getBoundingClientRect();
    const topElement = (input.getRootNode() as Document).elementFromPoint(x + width / 2, y + height / 2);
    return topElement?.closest('label')?.control === input;
  });
  await element.click({ force, noWaitAfter: true });
  return undefined;
}
