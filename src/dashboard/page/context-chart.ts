// A session's context at each request: the prompt that was sent, with what caveman kept out of it on top.
import { formatCompactNumber, formatInteger } from '../../reports/format-numbers.ts';
import type { ContextPoint } from '../context-series.ts';
import { type ChartColumn, renderColumnChart } from './column-chart.ts';
import { createElement } from './dom.ts';

const LEGEND = {
  paid: 'Sent',
  loss: 'Added by caveman',
  would: 'Record mode would save',
  saved: 'Without caveman, estimated',
  checkpoint: 'Checkpoint',
  miss: 'Cache miss',
};

const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });

function createColumn(point: ContextPoint): ChartColumn {
  const { promptTokens, alternativeTokens, isRecordMode, isCheckpoint, isCacheMiss } = point;
  const time = timeFormat.format(point.timestampMs);
  const [excess, shortfall] = [
    Math.max(0, promptTokens - alternativeTokens),
    Math.max(0, alternativeTokens - promptTokens),
  ];
  return {
    axisLabel: time,
    segments: {
      paid: Math.max(0, promptTokens - excess),
      ...(isRecordMode ? { would: excess } : { loss: excess, saved: shortfall }),
    },
    symbols: [isCacheMiss ? 'miss' : [], isCheckpoint ? 'checkpoint' : []].flat(),
    readoutTitle: `Request ${formatInteger(point.requestNumber)}, ${time}`,
    readoutDetails: [
      `${formatCompactNumber(promptTokens)} tokens sent`,
      `${formatCompactNumber(alternativeTokens)} ${isRecordMode ? 'with' : 'without'} caveman`,
      `${formatCompactNumber(point.cacheReadTokens)} read from the cache`,
      isCheckpoint && 'checkpoint',
      isCacheMiss && 'cache miss',
    ],
  };
}

export const renderContextChart = (model: string, points: ContextPoint[]) =>
  createElement(
    'div',
    { class: 'context' },
    renderColumnChart(points.map(createColumn), {
      title: model ? `Context of ${model}` : 'Context',
      columnNoun: 'request',
      legend: LEGEND,
      formatValue: formatCompactNumber,
      initialIndex: points.length - 1,
    }),
  );
