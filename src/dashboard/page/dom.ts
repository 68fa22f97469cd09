// DOM helpers. Strings always become text nodes, so tool output can never be parsed as markup.

export type Child = Node | string | false | null | undefined;

type Properties = Record<string, string | boolean | undefined | ((event: never) => unknown)>;

/**
 * Creates an element. In `properties`, a function is an event listener, and a name that starts with
 * `--` is a CSS variable.
 */
export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties = {},
  ...children: Child[]
) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === 'function') element.addEventListener(name, value as EventListener);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else if (value) element.setAttribute(name, String(value));
  }
  element.append(...filterChildren(children));
  return element;
}

export const filterChildren = (children: Child[]) => children.filter((child): child is Node | string => Boolean(child));

/** Renders the `backticked` parts of `text` as code elements. */
export const renderInlineCode = (text: string): Child[] =>
  text.split('`').map((part, index) => (index % 2 ? createElement('code', {}, part) : part));

export const renderPanel = (title: string, hint: Child, ...children: Child[]) =>
  createElement(
    'section',
    { class: 'panel' },
    createElement('header', {}, createElement('h2', {}, title), createElement('div', { class: 'hint' }, hint)),
    ...children,
  );

export const renderEmptyState = (title: string, text: string, ...steps: [command: string, description: string][]) =>
  createElement(
    'section',
    { class: 'panel empty' },
    createElement('h2', {}, title),
    createElement('p', {}, ...renderInlineCode(text)),
    steps.length > 0 &&
      createElement(
        'dl',
        {},
        ...steps.flatMap(([command, description]) => [
          createElement('dt', {}, createElement('code', {}, command)),
          createElement('dd', {}, description),
        ]),
      ),
  );

export const renderPlaceholder = (text: string) => createElement('p', { class: 'hint absent' }, text);

export const renderError = (error: unknown) =>
  createElement(
    'p',
    { class: 'warning', role: 'alert' },
    ...renderInlineCode(error instanceof Error ? error.message : String(error)),
  );

/** The first column is the row header. */
export function renderTable<Row>(
  columns: Record<string, (row: Row) => Child>,
  rows: Row[],
  renderHeader = (name: string) => createElement('th', { scope: 'col' }, name),
) {
  const renderRow = (row: Row) =>
    createElement(
      'tr',
      {},
      ...Object.values(columns).map((renderCell, index) =>
        index ? createElement('td', {}, renderCell(row)) : createElement('th', { scope: 'row' }, renderCell(row)),
      ),
    );
  const headerRow = createElement('tr', {}, ...Object.keys(columns).map(renderHeader));
  return createElement(
    'div',
    { class: 'scroll' },
    createElement(
      'table',
      {},
      createElement('thead', {}, headerRow),
      createElement('tbody', {}, ...rows.map(renderRow)),
    ),
  );
}

/** Renders `label` over a bar that is `pct` percent wide. */
export const renderMeter = (pct: number | null, label: string) =>
  createElement(
    'span',
    { class: 'meter' },
    createElement('i', { '--share': `${Math.min(100, Math.max(0, pct ?? 0))}%` }),
    createElement('span', {}, label),
  );

/** Renders a button that calls `loadMore`, and is removed when `loadMore` returns false. */
export function renderLoadMoreButton(label: string, loadMore: () => boolean | Promise<boolean>) {
  const click = async () => {
    button.disabled = true;
    try {
      if (!(await loadMore())) button.remove();
    } catch (error) {
      button.replaceWith(renderError(error));
    }
    button.disabled = false;
    button.focus({ preventScroll: true });
  };
  const button = createElement('button', { type: 'button', class: 'more', click }, label);
  return button;
}

const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
export const formatDateTime = (timestampMs: number): string => dateTimeFormat.format(timestampMs);
