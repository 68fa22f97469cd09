// Records the value of every password field, so that it is still masked when a page reveals or echoes it.
import type { Page } from 'playwright-core';
import { type AriaChild, FIELD_ROLES } from './aria-node.ts';
import { queryFrames } from './take-snapshot.ts';

const MASK = '•••';
/** A shorter password is masked only as a whole word, because as a substring it would match unrelated text. */
const MIN_SUBSTRING_LENGTH = 5;

export const PASSWORD_FIELD = 'input[type=password i], input[autocomplete*=password i]';

const listEncodings = (password: string) => [
  password,
  // Normalized as in the accessibility tree.
  password
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim(),
  JSON.stringify(password).slice(1, -1),
  encodeURIComponent(password.toWellFormed()),
  String(new URLSearchParams({ '': password })).slice(1),
];

export function createPasswordMasker() {
  const patterns = new Set<string>();
  let matcher: RegExp | undefined;

  function addPassword(password: string): void {
    for (const encoding of listEncodings(password).filter((text) => text.trim())) {
      const escaped = RegExp.escape(encoding);
      patterns.add(
        encoding.length < MIN_SUBSTRING_LENGTH ? `(?<![\\p{L}\\p{N}])${escaped}(?![\\p{L}\\p{N}])` : escaped,
      );
    }
    if (patterns.size > 0) matcher = new RegExp([...patterns].sort((a, b) => b.length - a.length).join('|'), 'gu');
  }

  /** Adds the values of the password fields of `page`. Returns true if every frame responded. */
  async function collectPasswords(page: Page): Promise<boolean> {
    const valuesByFrame = await queryFrames(page, (frame) =>
      frame.locator(PASSWORD_FIELD).evaluateAll((fields: HTMLInputElement[]) => fields.map(({ value }) => value)),
    );
    for (const password of valuesByFrame.flatMap((values) => values ?? [])) addPassword(password);
    return !valuesByFrame.includes(undefined);
  }

  const maskText = (text: string): string => (matcher ? text.replace(matcher, MASK) : text);

  /**
   * Masks passwords in `children` in place. If `allFramesResponded` is false, any field may be a password, so every
   * field value is masked.
   */
  function maskTree(children: AriaChild[], allFramesResponded: boolean): void {
    for (const [index, node] of children.entries()) {
      if (typeof node === 'string') {
        children[index] = maskText(node);
        continue;
      }
      for (const key of ['name', 'text', 'placeholder'] as const) node[key] &&= maskText(node[key]);
      if (!allFramesResponded && FIELD_ROLES.has(node.role)) node.text &&= MASK;
      maskTree(node.children ?? [], allFramesResponded);
    }
  }

  return { addPassword, collectPasswords, maskText, maskTree };
}

export type PasswordMasker = ReturnType<typeof createPasswordMasker>;
