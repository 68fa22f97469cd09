// Shows one result's original beside the replacement that the model received. Both are columns of one scrolling grid.
import { isCompressed } from '../../engine/render/markers.ts';
import type { LineRange } from '../../engine/types.ts';
import type { Replacement } from '../../types/decision.ts';
import { formatCount } from '../../util/format-count.ts';
import { alignLines, type Block, type LineState } from '../align-lines.ts';
import type { ResultDetail } from '../read-results.ts';
import { type Child, createElement, renderLoadMoreButton, renderPlaceholder } from './dom.ts';

/** A result can have millions of characters, so it is rendered in batches. */
const BATCH_CHARS = 100_000;
const BATCH_LINES = 1500;
const GAP_PREVIEW_LINES = 5;
const ROW_CHUNK = /.{1,20000}/gsu;
const GAP_STATES: LineState[] = ['omitted', 'referenced'];

/** Replaces control characters with their Unicode control pictures, so that ANSI codes are visible. */
const escapeControlCharacters = (text: string) =>
  text.replace(/[\0-\x08\x0b-\x1f]/g, (character) => String.fromCharCode(0x2400 + character.charCodeAt(0)));

const splitLines = (text: string) => text.split(/\r?\n/);
const countLines = ([start, end]: LineRange) => end - start;

function* renderRows(lines: string[], [start, end]: LineRange, isReplacement: boolean): Generator<HTMLElement> {
  for (let index = start; index < end; index++) {
    const line = lines[index] as string;
    for (const [chunkIndex, text] of (line.match(ROW_CHUNK) ?? ['']).entries()) {
      const properties = {
        class: isReplacement && isCompressed(line) && 'mark',
        'data-line': chunkIndex === 0 && String(index + 1),
      };
      yield createElement('div', properties, createElement('span', {}, escapeControlCharacters(text)));
    }
  }
}

function renderCell(className: string, rows: Generator<HTMLElement>, initialRowCount: number, moreLabel: string) {
  const body = createElement('div', { class: 'lines' });
  let next = rows.next();
  function appendBatch(maxRowCount = BATCH_LINES): boolean {
    for (let [chars, count] = [0, 0]; !next.done && chars < BATCH_CHARS && count < maxRowCount; count++) {
      chars += next.value.textContent.length;
      body.append(next.value);
      next = rows.next();
    }
    return !next.done;
  }
  return createElement(
    'div',
    { class: className },
    body,
    appendBatch(initialRowCount) && renderLoadMoreButton(moreLabel, appendBatch),
  );
}

function renderBlock({ state, original, replacement }: Block, originalLines: string[], replacementLines: string[]) {
  const previewRowCount = GAP_STATES.includes(state) ? GAP_PREVIEW_LINES : BATCH_LINES;
  const moreLabel = `Show more of these ${formatCount(countLines(original), 'line')}`;
  return createElement(
    'div',
    { class: `block ${state}` },
    renderCell('original', renderRows(originalLines, original, false), previewRowCount, moreLabel),
    renderCell('replacement', renderRows(replacementLines, replacement, true), BATCH_LINES, 'Show more'),
  );
}

function renderLegend(blocks: Block[], { lineMap, handle, transforms }: ResultDetail) {
  // Without line ranges, a changed line may have lost text too.
  const changes = [
    'reformatted',
    (lineMap?.hasUnlocatedOmissions ?? handle) && 'shortened',
    (lineMap?.hasUnlocatedReferences ?? transforms.includes('repeats')) && 'back-referenced',
  ];
  const labels = {
    kept: 'kept',
    omitted: 'omitted',
    referenced: 'back-referenced',
    reformatted: changes.filter(Boolean).join(' or '),
  };
  return Object.entries(labels).map(([state, label]) => {
    const lineCount = blocks.reduce((sum, block) => sum + (block.state === state ? countLines(block.original) : 0), 0);
    return (
      lineCount > 0 &&
      createElement('span', {}, createElement('i', { class: state }), `${formatCount(lineCount, 'line')} ${label}`)
    );
  });
}

function renderGapButtons(viewport: HTMLElement, gaps: HTMLElement[]) {
  const position = createElement('span', { 'aria-live': 'polite' }, formatCount(gaps.length, 'gap'));
  let gapIndex: number | undefined;
  function moveToGap(step: number): void {
    gaps[gapIndex ?? 0]?.classList.remove('current');
    gapIndex = ((gapIndex ?? Math.min(0, -step)) + step + gaps.length) % gaps.length;
    const gap = gaps[gapIndex] as HTMLElement;
    gap.classList.add('current');
    viewport.scrollTop = gap.offsetTop - viewport.clientHeight / 4;
    position.textContent = `Gap ${gapIndex + 1} of ${gaps.length}`;
  }
  const renderButton = (label: string, symbol: string, step: number) =>
    createElement(
      'button',
      { type: 'button', 'aria-label': label, title: label, click: () => moveToGap(step) },
      symbol,
    );
  return createElement(
    'span',
    { class: 'gaps' },
    position,
    renderButton('Previous gap', '↑', -1),
    renderButton('Next gap', '↓', 1),
  );
}

const renderColumnTitle = (title: string, tokens: number) =>
  createElement('h3', {}, title, createElement('span', { class: 'hint' }, formatCount(tokens, 'token')));

export function renderComparison(result: ResultDetail, replacement: Replacement): Child[] {
  const { original, lineMap, tokensBefore, tokensAfter } = result;
  const [originalLines, replacementLines] = [
    original === undefined ? [] : splitLines(original),
    splitLines(replacement.text),
  ];
  const blocks = alignLines(originalLines, replacementLines, lineMap);
  const elements = blocks.map((block) => renderBlock(block, originalLines, replacementLines));
  if (original === undefined)
    elements[0]?.firstChild?.appendChild(
      renderPlaceholder(
        'The original is not stored. It was pruned, or nothing was omitted from it and its copy is not kept.',
      ),
    );
  const images = (replacement.images ?? []).map((png, index) =>
    createElement('img', { src: `data:image/png;base64,${png}`, alt: `Page ${index + 1}` }),
  );
  const digitCount = String(Math.max(originalLines.length, replacementLines.length)).length;
  const viewport = createElement(
    'div',
    { class: 'panes', tabindex: '0', role: 'region', 'aria-label': 'Comparison', '--digits': String(digitCount) },
    createElement(
      'div',
      { class: 'block titles' },
      renderColumnTitle('As the tool gave it', tokensBefore),
      renderColumnTitle('As the model saw it', tokensAfter),
    ),
  );
  for (const element of elements) viewport.append(element);
  if (images.length > 0)
    viewport.append(
      createElement('div', { class: 'block' }, createElement('div'), createElement('div', {}, ...images)),
    );
  const gaps = elements.filter((_, index) => GAP_STATES.includes((blocks[index] as Block).state));
  return [
    viewport,
    createElement(
      'div',
      { class: 'hint legend' },
      ...renderLegend(blocks, result),
      createElement('span', {}, createElement('i', { class: 'mark' }), 'written by caveman'),
      gaps.length > 0 && renderGapButtons(viewport, gaps),
    ),
  ];
}
