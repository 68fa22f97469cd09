// Number formatting shared by the terminal reports and the dashboard.

import { REASON_DESCRIPTIONS, type Reason } from '../policy/reasons.ts';

const integerFormat = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0, signDisplay: 'negative' });
const compactFormat = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const createUsdFormat = (fractionDigits: number) =>
  new Intl.NumberFormat('en-US', {
    style: 'currency',
    currency: 'USD',
    maximumFractionDigits: fractionDigits,
    signDisplay: 'negative',
  });
const [usdFormat, subCentUsdFormat] = [createUsdFormat(2), createUsdFormat(4)];

export const roundNumber = (value: number, fractionDigits = 1): number => Number(value.toFixed(fractionDigits)) + 0;
export const computePercent = (part: number, total: number): number | null =>
  total > 0 ? roundNumber((100 * part) / total) : null;

export const formatInteger = (value: number): string => integerFormat.format(value);
export const formatCompactNumber = (value: number): string =>
  (Math.abs(value) < 10_000 ? integerFormat : compactFormat).format(value);
export const formatPercent = (value: number | null): string => (value === null ? '–' : `${value.toFixed(1)}%`);

export const formatUsd = (usd: number | null): string =>
  usd === null ? 'unpriced' : (Math.abs(usd) < 0.01 ? subCentUsdFormat : usdFormat).format(usd);

export const explainReason = (reason: string): string => REASON_DESCRIPTIONS[reason as Reason] ?? reason;

export const sortByCount = (counts: Record<string, number>): [string, number][] =>
  Object.entries(counts).sort(([, a], [, b]) => b - a);

export const sumNumbers = (numbers: Iterable<number>): number => [...numbers].reduce((sum, number) => sum + number, 0);
