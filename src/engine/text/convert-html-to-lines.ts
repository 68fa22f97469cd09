// Converts HTML to Markdown-like lines. Markup that changes what the text means is kept in a short notation:
// superscripts, struck-out and hidden text, merged cells, list numbers and form controls.
import { Parser } from 'htmlparser2';
import { HtmlTable } from './html-table.ts';

/** The parser's time per tag grows with the depth. */
const MAX_DEPTH = 2000;
const MAX_ATTRIBUTE_CHARS = 300;
const MAX_CELL_CHARS = 2000;
/** Starts each preformatted line until the end of the conversion, which preserves its indentation. */
const PREFORMATTED = '\0';
const createNameSet = (list: string) => new Set(list.split(' '));
const SKIPPED_TAGS = createNameSet('style svg template rp');
const PARAGRAPH_TAGS = createNameSet(
  'p div section article header footer nav aside main ul ol dl dt table blockquote figure figcaption form hr ' +
    'details summary title caption address fieldset legend body select dialog',
);
const LINE_TAGS = createNameSet('br dd option tr');
const CODE_TAGS = createNameSet('code pre kbd samp tt');
const FORMULA_TAGS = createNameSet('msup msub msubsup mfrac msqrt mroot');
const CONTROL_TAGS = createNameSet('form input select textarea');
const RESOURCE_TAGS = createNameSet('meta link base script iframe');
const STYLING_ATTRIBUTE = /^(?:class|style|integrity|crossorigin|nonce|tabindex|on\w+|data-.*|aria-(?!label$).*)$/;
const INFORMATIVE_META = /^(?:description|robots|refresh|canonical)$/i;
const STRUCK_OUT_STYLE = /line-?through|strike/i;
const COLLAPSIBLE_SPACE = /\s{2,}|[^\S ]/g;
const HIDDEN_STYLE = /display: ?none|visibility: ?hidden/i;

type Attributes = Record<string, string>;

export interface HtmlFilters {
  /** Receives the text of a link, and returns whether to keep its `url`. */
  shouldKeepLink(text: string, url: string): boolean;
  /** Receives a tag that renders nothing, such as `<meta>` or `<link>`, and returns whether to keep it. */
  shouldKeepTag(tag: string): boolean;
  /** Receives the source of an inline script, and returns whether to keep it. */
  shouldKeepScript(source: string): boolean;
}

function formatTag(name: string, attributes: Attributes): string {
  const formatted = Object.entries(attributes)
    .filter(([key]) => !STYLING_ATTRIBUTE.test(key))
    .map(([key, value]) => {
      const text = value.length > MAX_ATTRIBUTE_CHARS ? `[… ${value.length} chars]` : value.replace(/\s+/g, ' ');
      return text ? ` ${key}="${text.replaceAll('"', '&quot;')}"` : ` ${key}`;
    });
  return `<${name}${formatted.join('')}>`;
}

/** Encloses `content` in `open` and `close`, inside its surrounding whitespace. */
function enclose(content: string, open: string, close: string): string {
  const text = content.trim();
  return text ? content.replace(text, () => open + text + close) : content;
}

/** Returns a function that rewrites the element's content, if its markup changes the meaning. */
function getDecorator(name: string, attributes: Attributes): ((content: string) => string) | undefined {
  const { style = '', class: className = '', hidden } = attributes;
  if (name === 'sup' || name === 'sub') {
    const operator = name === 'sup' ? '^' : '_';
    return (content) => enclose(content, `${operator}(`, ')');
  }
  if (FORMULA_TAGS.has(name)) return (content) => enclose(content, ` ${name}(`, ') ');
  if (name === 'rt') return (content) => enclose(content, '(', ')');
  if (name === 'del' || name === 's' || name === 'strike' || STRUCK_OUT_STYLE.test(style + className))
    return (content) => enclose(content, ' ~~', '~~ ');
  if (hidden !== undefined || HIDDEN_STYLE.test(style)) return (content) => enclose(content, ' [hidden: ', '] ');
  return undefined;
}

class HtmlConverter {
  readonly #filters: HtmlFilters;
  readonly #output: string[] = [];
  /** For each open element, the function to call when it closes. */
  readonly #closeHandlers: (() => void)[] = [];
  /** For each open list, the number of its next item, or NaN if it is unordered. */
  readonly #lists: { number: number; step: number }[] = [];
  readonly #tables: HtmlTable[] = [];
  readonly #depths = { skipped: 0, pre: 0, code: 0 };
  /** The tags between the previous text and the next. */
  #boundary: 'none' | 'tag' | 'close' | 'siblings' = 'none';

  constructor(filters: HtmlFilters) {
    this.#filters = filters;
  }

  get text(): string {
    return this.#output.join('');
  }

  ontext(text: string): void {
    if (this.#depths.skipped > 0) return;
    if (this.#boundary !== 'none' && this.#depths.code === 0 && text.charCodeAt(0) > 32) {
      // Style sheets set adjacent elements apart. Without a space, `12` and `3` would read as one number.
      const junction = (this.#output.at(-1)?.at(-1) ?? ' ') + text[0];
      const pattern = this.#boundary === 'siblings' ? /^[^\s([][\p{L}\p{Sc}\d]/u : /^\d[\p{L}\p{Sc}\d]|\p{L}\d/u;
      if (pattern.test(junction)) this.#output.push(' ');
    }
    this.#boundary = 'none';
    this.#append(
      this.#depths.pre > 0 ? text.replaceAll('\n', `\n${PREFORMATTED}`) : text.replace(COLLAPSIBLE_SPACE, ' '),
    );
  }

  onopentag(name: string, attributes: Attributes): void {
    if (this.#closeHandlers.length > MAX_DEPTH) throw new RangeError(`HTML nesting exceeds ${MAX_DEPTH} levels.`);
    // A formula's elements would read as unrelated numbers, so its source replaces them.
    const formulaSource = name === 'math' && this.#depths.skipped === 0 && attributes.alttext;
    if (formulaSource) this.#append(` ${formulaSource.replace(COLLAPSIBLE_SPACE, ' ')} `);
    if (this.#depths.skipped > 0 || SKIPPED_TAGS.has(name) || formulaSource) {
      this.#depths.skipped++;
      this.#closeHandlers.push(() => this.#depths.skipped--);
      return;
    }
    // `<wbr>` is inside a word or number.
    if (name === 'wbr') return void this.#closeHandlers.push(() => {});
    this.#boundary = this.#boundary === 'close' || this.#boundary === 'siblings' ? 'siblings' : 'tag';
    const lineBreak = PARAGRAPH_TAGS.has(name) ? '\n\n' : LINE_TAGS.has(name) ? '\n' : '';
    const isInPre = this.#depths.pre > 0;
    this.#append(lineBreak && isInPre ? `\n${PREFORMATTED}` : lineBreak);
    const codeDepth = Number(CODE_TAGS.has(name));
    this.#depths.code += codeDepth;
    const closeElement = this.#openElement(name, attributes);
    const decorate = getDecorator(name, attributes);
    if (decorate) this.#boundary = 'none';
    const closeDecoration = decorate && this.#capture(decorate);
    this.#closeHandlers.push(() => {
      closeDecoration?.();
      closeElement?.();
      this.#depths.code -= codeDepth;
      if (name !== 'br' && name !== 'tr' && !isInPre) this.#append(lineBreak);
      this.#boundary = 'close';
    });
  }

  onclosetag(): void {
    this.#closeHandlers.pop()?.();
  }

  #append(text: string): void {
    if (text) this.#output.push(text);
  }

  /** Returns a function that replaces everything appended since this call with its rewritten form. */
  #capture(rewrite: (content: string) => string): () => void {
    const startIndex = this.#output.length;
    return () => this.#append(rewrite(this.#output.splice(startIndex).join('')));
  }

  #openPreformatted(): () => void {
    this.#depths.pre++;
    this.#append(`\n\n${PREFORMATTED}`);
    return () => {
      this.#depths.pre--;
      this.#append('\n\n');
    };
  }

  #openScript(attributes: Attributes): () => void {
    const isData = /json/.test(attributes.type ?? '');
    return this.#capture((source) => (isData || this.#filters.shouldKeepScript(source) ? `\n\n${source}\n\n` : ''));
  }

  #openListItem(attributes: Attributes): () => void {
    const list = this.#lists.at(-1) ?? { number: Number.NaN, step: 0 };
    const number = attributes.value && list.step ? Number(attributes.value) : list.number;
    list.number = number + list.step;
    const bullet = Number.isNaN(number) ? '-' : `${number}.`;
    return this.#capture((content) => (content.trim() ? `\n${bullet} ${content.trim()}` : ''));
  }

  #openCell(attributes: Attributes): () => void {
    const table = this.#tables.at(-1) ?? new HtmlTable();
    return this.#capture((content) => {
      // A cell that lays out a page, or holds code or a table, keeps its lines.
      const isLayout = content.length > MAX_CELL_CHARS || /\0|\n(?:#+ | ?\| )/.test(content);
      const text = isLayout
        ? `${content}\n`
        : content
            .trim()
            .replace(/ *\n\s*/g, '; ')
            .replaceAll('|', '\\|');
      return table.renderCell(text, Number(attributes.rowspan ?? 1), Number(attributes.colspan ?? 1));
    });
  }

  /** Appends what starts the element, and returns the function that ends it. */
  #openElement(name: string, attributes: Attributes): (() => void) | undefined {
    const isSubmitted = (name === 'button' && attributes.name) || (name === 'option' && Object.keys(attributes).length);
    if (CONTROL_TAGS.has(name) || isSubmitted) this.#append(` ${formatTag(name, attributes)} `);
    if (RESOURCE_TAGS.has(name) && (name !== 'script' || attributes.src)) {
      const tag = formatTag(name, attributes);
      const isInformative = INFORMATIVE_META.test(attributes.name ?? attributes['http-equiv'] ?? attributes.rel ?? '');
      if (isInformative || this.#filters.shouldKeepTag(tag)) this.#append(`\n${tag}\n`);
    }
    if (/^h[1-6]$/.test(name))
      return this.#capture((content) => `\n\n${'#'.repeat(Number(name[1]))} ${content.trim()}\n\n`);
    switch (name) {
      case 'a': {
        const { href } = attributes;
        if (!href || /^(?:#|javascript:|data:)/.test(href)) return undefined;
        const startIndex = this.#output.length;
        return () => {
          const text = this.#output.slice(startIndex, startIndex + 8).join('');
          if (this.#filters.shouldKeepLink(text, href)) this.#append(` (${href})`);
        };
      }
      case 'img':
        this.#append(attributes.alt ? ` ${attributes.alt.replace(/\s+/g, ' ')} ` : '');
        return undefined;
      case 'form':
        return () => this.#append(' </form>');
      case 'pre':
        return this.#openPreformatted();
      case 'script':
        return this.#openScript(attributes);
      case 'ul':
      case 'ol': {
        const isReversed = attributes.reversed !== undefined;
        const isNumbered = name === 'ol' && (attributes.type ?? '1') === '1' && (!isReversed || attributes.start);
        const number = isNumbered ? Number(attributes.start ?? 1) : Number.NaN;
        this.#lists.push({ number, step: isNumbered ? (isReversed ? -1 : 1) : 0 });
        return () => this.#lists.pop();
      }
      case 'li':
        return this.#openListItem(attributes);
      case 'table':
        this.#tables.push(new HtmlTable());
        return () => this.#tables.pop();
      case 'tr':
        return () => this.#append(this.#tables.at(-1)?.endRow() ?? '');
      case 'td':
      case 'th':
        return this.#openCell(attributes);
      default:
        return undefined;
    }
  }
}

/** @throws {RangeError} If elements are nested more than `MAX_DEPTH` levels deep. */
export function convertHtmlToLines(html: string, filters: HtmlFilters): string[] {
  const converter = new HtmlConverter(filters);
  new Parser(converter, { recognizeSelfClosing: true }).end(html);
  const lines = converter.text
    .split('\n')
    .map((line) => (line[0] === PREFORMATTED ? line.slice(1).trimEnd() : line.trim().replace(/ {2,}/g, ' ')))
    .map((line) => line.replaceAll(PREFORMATTED, ''))
    .filter((line) => !/^(?:\||#+)$/.test(line));
  return lines.filter((line, index) => line || lines[index - 1]);
}
