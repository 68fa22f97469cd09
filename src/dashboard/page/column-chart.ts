// What the charts share: a value axis, and columns that the pointer or the arrow keys select to read their figures.
import { type Child, createElement, filterChildren, renderPanel } from './dom.ts';

const MAX_AXIS_LABELS = 4;

export interface ChartColumn {
  axisLabel: string;
  /** The heights of the stacked segments from the bottom up, by CSS class. */
  segments: Record<string, number>;
  /** The CSS classes of the symbols above the column. */
  symbols?: string[];
  readoutTitle: string;
  readoutDetails: (string | false | null | undefined)[];
}

interface ChartOptions {
  title: string;
  columnNoun: string;
  /** The label of each segment and symbol, by CSS class. Only those that occur are shown. */
  legend: Record<string, string>;
  formatValue(value: number): string;
  initialIndex: number;
}

/** The distance between gridlines: 1, 2 or 5 times a power of ten. */
function computeGridStep(maxValue: number): number {
  const power = 10 ** Math.floor(Math.log10(maxValue / 4));
  return power * ([1, 2, 5].find((factor) => factor * power * 4 >= maxValue) ?? 10);
}

export function renderColumnChart(
  columns: ChartColumn[],
  { title, columnNoun, legend, formatValue, initialIndex }: ChartOptions,
) {
  const maxValue = Math.max(...columns.map(({ segments }) => Object.values(segments).reduce((a, b) => a + b))) || 1;
  const step = computeGridStep(maxValue);
  const gridlineCount = Math.ceil(maxValue / step);
  const labelInterval = Math.ceil(columns.length / MAX_AXIS_LABELS);

  const readout = createElement('p', { class: 'readout', 'aria-live': 'polite' });
  let selectedIndex = 0;
  function selectColumn(index: number): void {
    const column = columns[index];
    if (!column) return;
    bars[selectedIndex]?.classList.remove('current');
    selectedIndex = index;
    bars[index]?.classList.add('current');
    readout.replaceChildren(
      createElement('b', {}, column.readoutTitle),
      ` ${filterChildren(column.readoutDetails).join(' · ')}`,
    );
  }
  function keydown(event: KeyboardEvent): void {
    const targetIndex = {
      ArrowLeft: selectedIndex - 1,
      ArrowRight: selectedIndex + 1,
      Home: 0,
      End: columns.length - 1,
    }[event.key];
    if (targetIndex === undefined) return;
    event.preventDefault();
    selectColumn(targetIndex);
  }
  const bars = columns.map(({ axisLabel, segments, symbols = [] }, index) =>
    createElement(
      'div',
      { class: 'bar', pointerenter: () => selectColumn(index) },
      ...Object.entries(segments).map(
        ([segment, size]) =>
          size > 0 && createElement('i', { class: segment, '--size': `${(100 * size) / (gridlineCount * step)}%` }),
      ),
      ...symbols.map((symbol) => createElement('b', { class: symbol })),
      (columns.length - 1 - index) % labelInterval === 0 && createElement('span', {}, axisLabel),
    ),
  );
  selectColumn(initialIndex);

  const legendItems = Object.entries(legend).map(
    ([name, label]): Child =>
      columns.some(({ segments, symbols }) => segments[name] || symbols?.includes(name)) &&
      createElement('span', {}, createElement('i', { class: name }), label),
  );
  const ticks = Array.from({ length: gridlineCount + 1 }, (_, line) =>
    formatValue((gridlineCount - line) * step).replace(/\.00$/, ''),
  );
  return renderPanel(
    title,
    createElement('span', { class: 'legend' }, ...legendItems),
    createElement(
      'div',
      {
        class: 'chart',
        tabindex: '0',
        role: 'group',
        'aria-label': `${title}. Use the arrow keys to read each ${columnNoun}.`,
        keydown,
      },
      createElement(
        'div',
        { class: 'grid', 'aria-hidden': true },
        ...ticks.map((tick) => createElement('div', {}, createElement('span', {}, tick))),
      ),
      createElement('div', { class: 'bars', 'aria-hidden': true }, ...bars),
    ),
    readout,
  );
}
