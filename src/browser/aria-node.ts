/** A node of Playwright's `ariaSnapshotJSON`, in its `ai` mode. */
export interface AriaNode {
  role: string;
  name?: string;
  /** The only child, when that is text. For a field, its value. */
  text?: string;
  children?: AriaChild[];
  /** Playwright's identifier for the element. Only visible elements have one. */
  ref?: string;
  cursor?: 'pointer';
  url?: string;
  /** For an iframe, the base of the relative URLs inside it. */
  baseURI?: string;
  placeholder?: string;
  level?: number;
  ariaHidden?: boolean;
  checked?: boolean | 'mixed';
  pressed?: boolean | 'mixed';
  invalid?: boolean | string;
  disabled?: boolean;
  expanded?: boolean;
  required?: boolean;
  selected?: boolean;
}

export type AriaChild = AriaNode | string;

export const FIELD_ROLES = new Set(['textbox', 'searchbox', 'combobox', 'spinbutton', 'slider']);

const CONTROL_ROLE = /^(link|button|checkbox|radio|switch|tab|option|listbox|treeitem|menuitem.*)$/;

export const getChildren = (node: AriaNode): AriaChild[] => node.children ?? (node.text ? [node.text] : []);

export const getPlainText = (children: AriaChild[]): string =>
  children
    .map((child) => (typeof child === 'string' ? child : child.name || getPlainText(getChildren(child))))
    .filter(Boolean)
    .join(' ');

export function* iterateDescendants(children: AriaChild[]): Generator<AriaNode> {
  for (const child of children) {
    if (typeof child === 'string') continue;
    yield child;
    if (child.children) yield* iterateDescendants(child.children);
  }
}

export const hasControlRole = ({ role }: AriaNode): boolean => FIELD_ROLES.has(role) || CONTROL_ROLE.test(role);
