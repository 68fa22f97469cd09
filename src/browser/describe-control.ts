import { type AriaNode, FIELD_ROLES, iterateDescendants } from './aria-node.ts';
import type { Target } from './references.ts';

const MAX_INLINE_OPTIONS = 8;
const STATES = ['checked', 'pressed', 'selected', 'expanded', 'disabled', 'required', 'invalid'] as const;

/** Two renderings of the same content: `text` is the default, and `full` adds link URLs and long option lists. */
export interface TextVariants {
  text: string;
  full: string;
}

export const formatStates = (node: AriaNode): string =>
  STATES.map((state) => (node[state] ? ` [${node[state] === 'mixed' ? 'mixed' : state}]` : '')).join('');

/** Returns the options of a collapsed `<select>`, which are not visible and so have no `ref`. */
export const getSelectOptions = (node: AriaNode): AriaNode[] =>
  node.role === 'combobox'
    ? [...iterateDescendants(node.children ?? [])].filter(({ role, ref }) => role === 'option' && !ref)
    : [];

/** Formats a control, as in `textbox1 "Email" = ada@example.com`. `content` is the plain text inside the control. */
export function describeControl(node: AriaNode, target: Target | undefined, content: string): TextVariants {
  const isField = FIELD_ROLES.has(node.role);
  const options = getSelectOptions(node);
  const label = node.name || (isField ? node.placeholder : content);
  const value = options.length > 0 ? options.find(({ selected }) => selected)?.name : content;
  const shouldShowValue = value && (isField || !label?.includes(value));
  const text = `${target?.ref ?? node.role}${label ? ` "${label}"` : ''}${formatStates(node)}${shouldShowValue ? ` = ${value}` : ''}`;

  const unselectedOptions = options.filter(({ selected }) => !selected).map(({ name }) => name ?? '');
  if (unselectedOptions.length > 0) {
    const full = `${text} (or ${unselectedOptions.join(' | ')})`;
    return { text: unselectedOptions.length > MAX_INLINE_OPTIONS ? `${text} (${options.length} options)` : full, full };
  }
  const full = node.url ? `${text} <${node.url}>` : text;
  return { text: label ? text : full, full };
}
