// A stacked bar chart of each day's bill: the amount paid, with the saving on top.
import { getPromptTokens } from '../../pricing/cost.ts';
import { formatCompactNumber, formatPercent, formatUsd } from '../../reports/format-numbers.ts';
import { isSubscriptionOnly } from '../../reports/format-savings.ts';
import type { Group } from '../../reports/stats/read-stats.ts';
import type { Saving, Totals } from '../../reports/totals.ts';
import { formatCount } from '../../util/format-count.ts';
import { type ChartColumn, renderColumnChart } from './column-chart.ts';

/** A date is that of the server's time zone, so it is formatted without a conversion. */
const dateFormat = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

function createColumn(date: string, day: Group | undefined, isUsd: boolean): ChartColumn {
  const formatValue = isUsd ? formatUsd : formatCompactNumber;
  const getAmount = (saving: Saving | null | undefined) => (isUsd ? saving?.usd : saving?.tokens) ?? 0;
  const { saved, wouldSave, spentUsd, unpricedRequests } = day?.estimated ?? {};
  const paid = (isUsd ? spentUsd : day && getPromptTokens(day.reported)) ?? 0;
  const [loss, would] = [Math.max(0, -getAmount(saved)), Math.max(0, getAmount(wouldSave))];
  const label = dateFormat.format(Date.parse(date));
  return {
    axisLabel: label,
    segments: { paid: Math.max(0, paid - loss - would), loss, would, saved: Math.max(0, getAmount(saved)) },
    symbols: isUsd && unpricedRequests ? ['unpriced'] : [],
    readoutTitle: label,
    readoutDetails: day
      ? [
          formatCount(day.requests, 'request'),
          Boolean(unpricedRequests) && `${unpricedRequests} unpriced`,
          `${isUsd ? 'paid' : 'sent'} ${formatValue(paid)}`,
          saved &&
            `saved ${formatValue(getAmount(saved))} (${formatPercent(isUsd ? saved.billPct : saved.contextPct)} of the input${isUsd ? ' bill' : ''})`,
          wouldSave && `would save ${formatValue(would)}`,
        ]
      : ['no requests'],
  };
}

/** `dates` are formatted as `Group.name` is. */
export function renderBillChart(dates: string[], days: Group[], totals: Totals) {
  const isUsd = totals.estimated.spentUsd !== null && !isSubscriptionOnly(totals);
  const daysByDate = new Map(days.map((day) => [day.name, day]));
  return renderColumnChart(
    dates.map((date) => createColumn(date, daysByDate.get(date), isUsd)),
    {
      title: isUsd ? 'Bill by day' : 'Input tokens by day',
      columnNoun: 'day',
      legend: {
        paid: isUsd ? 'Paid' : 'Sent',
        loss: 'Added by caveman',
        would: 'Record mode would save',
        saved: 'Saved',
        unpriced: 'Has unpriced requests',
      },
      formatValue: isUsd ? formatUsd : formatCompactNumber,
      initialIndex: Math.max(
        0,
        dates.findLastIndex((date) => daysByDate.has(date)),
      ),
    },
  );
}
