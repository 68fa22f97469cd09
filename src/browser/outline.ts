// Renders the accessibility tree as lines: one per paragraph, row or field, with no duplicate text.
import {
  type AriaChild,
  type AriaNode,
  FIELD_ROLES,
  getChildren,
  getPlainText,
  hasControlRole,
  iterateDescendants,
} from './aria-node.ts';
import { describeControl, formatStates, getSelectOptions, type TextVariants } from './describe-control.ts';
import type { References } from './references.ts';

/** The children of a small container, such as a label and its price, are joined into one line up to this length. */
const MAX_JOINED_CHARACTERS = 120;
/** Longer text is split, so that one line cannot exhaust the token budget of a response. */
const MAX_LINE_CHARACTERS = 600;
const TEXT_CHUNK = new RegExp(`\\S.{0,${MAX_LINE_CHARACTERS}}(?=\\s|$)|\\S.{0,${MAX_LINE_CHARACTERS}}`, 'gsu');
const PREFORMATTED_CHUNK = new RegExp(`.{1,${MAX_LINE_CHARACTERS}}`, 'gu');
const MAX_GROUP_LINES = 6;

const INLINE_ROLE = /^(text|link|img|strong|emphasis|code|mark|time|subscript|superscript|insertion|deletion)$/;
const TEXT_BLOCK_ROLE = /^(paragraph|heading|caption|term|cell|gridcell|columnheader|rowheader)$/;
const UNLABELLED_ROLE =
  /^(generic|list|listitem|rowgroup|group|article|figure|separator|definition|sectionheader|sectionfooter)$/;

export interface Line extends TextVariants {
  /** The label line of the enclosing landmark, table or frame, or the table's header row. */
  parent?: Line;
  /** The lines of the same small container, such as a card, including this one. */
  group?: Line[];
  /** The nearest preceding heading, or this line if it is a heading. */
  heading?: Line;
  role?: string;
  /** The heading level, if this line is a heading. */
  level?: number;
}

type Targets = References['targets'];

const createLine = (text: string): Line => ({ text, full: text });

/** Mutates `line`, because other lines may already reference it. */
const updateLine = (line: Line, transform: (text: string) => string, properties?: Partial<Line>): Line =>
  Object.assign(line, { text: transform(line.text), full: transform(line.full) }, properties);

const joinLines = (lines: TextVariants[], separator = ' '): Line => ({
  text: lines.map(({ text }) => text).join(separator),
  full: lines.map(({ full }) => full).join(separator),
});

const isInline = (child: AriaChild) => typeof child === 'string' || INLINE_ROLE.test(child.role);

/** Returns true if `child` is only the visible label of the adjacent control `neighbour`. */
function isLabelOf(child: AriaChild, neighbour: AriaChild | undefined): boolean {
  const text = typeof child === 'string' ? child : /^(generic|text)$/.test(child.role) && !child.name && child.text;
  return typeof neighbour === 'object' && Boolean(text) && text === neighbour.name;
}

/** Only preformatted text has line breaks. Its lines get a role, so that they are not joined. */
const renderText = (text: string): Line[] =>
  text.includes('\n')
    ? (text.match(PREFORMATTED_CHUNK) ?? []).map((line) => ({ ...createLine(line), role: 'preformatted' }))
    : (text.match(TEXT_CHUNK) ?? []).map(createLine);

function renderChildren(children: AriaChild[], targets: Targets): Line[] {
  const lines: Line[] = [];
  let isInInlineRun = false;
  for (const [index, child] of children.entries()) {
    if (isLabelOf(child, children[index + 1]) || isLabelOf(child, children[index - 1])) continue;
    const rendered = typeof child === 'string' ? renderText(child) : renderNode(child, targets);
    const last = lines.at(-1);
    const [first] = rendered;
    if (!first) continue;
    const isInlineText = isInline(child) && !first.role && !first.group;
    if (isInInlineRun && isInlineText && last && last.text.length < MAX_LINE_CHARACTERS) {
      lines[lines.length - 1] = joinLines([last, first], /^[.,;:!?)]/.test(first.text) ? '' : ' ');
      rendered.shift();
    }
    for (const line of rendered) lines.push(line);
    isInInlineRun = isInlineText;
  }
  return lines;
}

function addLabel(label: string, role: string, lines: Line[]): Line[] {
  const [firstLine] = lines;
  if (firstLine && lines.length === 1) return [updateLine(firstLine, (text) => `${label}: ${text}`, { role })];
  const labelLine = { ...createLine(lines.length > 0 ? `${label}:` : label), role };
  const header = firstLine?.role === 'header' ? firstLine : undefined;
  for (const line of lines) line.parent ??= header && line !== header ? header : labelLine;
  return [labelLine, ...lines];
}

function renderControl(node: AriaNode, targets: Targets): Line[] {
  const children = getSelectOptions(node).length > 0 ? [] : getChildren(node);
  const content = getPlainText(children);
  const isContainer =
    content.length > MAX_LINE_CHARACTERS || iterateDescendants(children).some((descendant) => targets.has(descendant));
  const inlineContent = content.includes('\n') ? JSON.stringify(content) : content;
  const variants = describeControl(node, targets.get(node), isContainer ? '' : inlineContent);
  if (isContainer) return addLabel(variants.text, 'control', renderChildren(children, targets));
  return [{ ...variants, role: FIELD_ROLES.has(node.role) ? 'field' : undefined }];
}

function renderRow(node: AriaNode, targets: Targets): Line[] {
  const children = getChildren(node);
  const cells = children.map((cell) => renderChildren([cell], targets));
  // A cell with many lines indicates a layout table, so do not render it as a row.
  if (cells.some((lines) => lines.length > MAX_GROUP_LINES)) return cells.flat();
  if (cells.every((lines) => lines.length === 0)) return node.name ? [createLine(node.name)] : [];
  const texts = cells.map((lines) => updateLine(joinLines(lines), (text) => text.replaceAll('|', '\\|')));
  const ref = targets.get(node)?.ref;
  const row = updateLine(joinLines(texts, '|'), (text) => `${ref ? `${ref} ` : ''}${text}${formatStates(node)}`);
  const isHeader = iterateDescendants(children).some(({ role }) => role === 'columnheader');
  return [Object.assign(row, { role: isHeader ? 'header' : 'row' })];
}

function renderContainer(node: AriaNode, lines: Line[]): Line[] {
  const isSmall = lines.length > 1 && lines.length <= MAX_GROUP_LINES && node.role !== 'list';
  const joinedLine = isSmall && lines.every((line) => !line.role) ? joinLines(lines) : undefined;
  if (joinedLine && joinedLine.text.length <= MAX_JOINED_CHARACTERS) return [joinedLine];
  const isGroup = isSmall && !lines.some(({ role }) => role === 'row');
  if (isGroup) for (const line of lines) line.group ??= lines;
  return lines;
}

function renderNode(node: AriaNode, targets: Targets): Line[] {
  const { role, name } = node;
  if (role === 'row') return renderRow(node, targets);
  if (targets.has(node) || hasControlRole(node)) return renderControl(node, targets);
  if (node.ariaHidden && !iterateDescendants(node.children ?? []).some((descendant) => targets.has(descendant)))
    return [];
  const lines = renderChildren(getChildren(node), targets);
  if (role === 'img' && name) return addLabel(`img "${name}"`, '', lines);
  if (role === 'deletion') return lines.map((line) => updateLine(line, (text) => `~~${text}~~`));

  if (TEXT_BLOCK_ROLE.test(role) || INLINE_ROLE.test(role)) {
    if (lines.length === 0 && name) lines.push(createLine(name));
    if (role !== 'heading' || lines.length === 0) return renderContainer(node, lines);
    const level = Math.min(node.level ?? 2, 6);
    return [updateLine(joinLines(lines), (text) => `${'#'.repeat(level)} ${text}`, { role, level })];
  }
  if (lines.length === 0 && !name) return [];
  const isNamed = name && lines[0]?.text.replace(/^#+ /, '') !== name;
  if (UNLABELLED_ROLE.test(role) && !isNamed) {
    const containerLines = renderContainer(node, lines);
    // A bullet is needed only where an item has several lines.
    if (role === 'listitem' && containerLines[0])
      updateLine(containerLines[0], (text) => (containerLines.length > 1 ? `* ${text}` : text)).role ||= 'item';
    return containerLines;
  }
  const label = [role === 'generic' ? '' : role, isNamed ? `"${name}"` : ''].join(' ').trim();
  return addLabel(label + formatStates(node), role, lines);
}

function getDepth({ parent }: Line): number {
  return parent ? getDepth(parent) + Number(parent.role !== 'header') : 0;
}

/** Renders `tree` as lines, each indented by one space per enclosing label. */
export function renderOutline(tree: AriaChild[], targets: Targets): Line[] {
  let heading: Line | undefined;
  return renderChildren(tree, targets).map((line) => {
    if (line.level) heading = line;
    line.heading = heading;
    return updateLine(line, (text) => ' '.repeat(getDepth(line)) + text);
  });
}
