import type { Page } from 'playwright-core';
import { UserError } from '../util/user-error.ts';
import { iterateDescendants } from './aria-node.ts';
import { isHttpUrl } from './http-url.ts';
import { type Line, renderOutline } from './outline.ts';
import type { PasswordMasker } from './password-masker.ts';
import { assignReferences, type References } from './references.ts';
import { takeSnapshot } from './take-snapshot.ts';

export interface PageState {
  url: string;
  lines: Line[];
  references: References;
}

const tabIds = new WeakMap<Page, string>();

export async function readPage(
  page: Page,
  previousReferences: References,
  passwordMasker: PasswordMasker,
): Promise<PageState> {
  const tree = await takeSnapshot(page);
  const url = page.url();
  if (!isHttpUrl(url)) {
    const cause = url.startsWith('chrome-error:') ? 'The page did not load' : 'Only http and https pages are read';
    throw new UserError(`${cause}. Go back, or open an address.`);
  }
  const [allFramesResponded, { baseUrl, documentId }] = await Promise.all([
    passwordMasker.collectPasswords(page),
    page
      .evaluate(() => ({ baseUrl: document.baseURI, documentId: `${performance.timeOrigin} ${location.href}` }))
      .catch(() => ({ baseUrl: url, documentId: crypto.randomUUID() })),
  ]);
  passwordMasker.maskTree(tree, allFramesResponded);
  const references = assignReferences(
    previousReferences,
    tree,
    tabIds.getOrInsert(page, crypto.randomUUID()),
    baseUrl,
    documentId,
  );
  // Mask URLs only after references are assigned, because a target's `href` must be the real URL.
  for (const node of iterateDescendants(tree)) node.url &&= passwordMasker.maskText(node.url);
  return { url, references, lines: renderOutline(tree, references.targets) };
}
