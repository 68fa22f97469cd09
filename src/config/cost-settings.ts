import { isRecord } from '../util/is-record.ts';
import { createRangeParser, defineSetting, parseString } from './setting.ts';

/** The smallest threshold that every agent accepts, and the largest context window. */
const CONTEXT_LIMIT_RANGE = { min: 100_000, max: 1_000_000 };
const SUFFIX_MULTIPLIERS: Record<string, number> = { k: 1e3, m: 1e6 };
const PRICE_FIELDS = ['input', 'output', 'cache_read', 'cache_write', 'cache_write_1h'] as const;

/** In US dollars per million tokens. */
export type ConfiguredPrice = Partial<Record<(typeof PRICE_FIELDS)[number], number>> & {
  input: number;
  output: number;
};

/** Returns a token count, or undefined for `off`. */
export function parseContextLimit(raw: unknown): number | undefined {
  const text = parseString(raw).toLowerCase();
  if (text === 'off') return undefined;
  const [, digits, suffix = ''] = /^(\d+(?:\.\d+)?) ?([km])?$/.exec(text.replace(/[_,](?=\d{3})/g, '')) ?? [];
  const tokenCount = Math.round(Number(digits) * (SUFFIX_MULTIPLIERS[suffix] ?? 1));
  if (tokenCount >= CONTEXT_LIMIT_RANGE.min && tokenCount <= CONTEXT_LIMIT_RANGE.max) return tokenCount;
  throw new Error('expected a token count from 100k to 1m, such as 200k, or off');
}

const parseUsd = createRangeParser(0, 10_000);

function parseModelPrice([model, raw]: [string, unknown]): [string, ConfiguredPrice] {
  const fields = Object.entries(isRecord(raw) ? raw : {}).filter(([, value]) => value !== null);
  const price: Partial<ConfiguredPrice> = {};
  for (const [key, value] of fields) {
    const field = PRICE_FIELDS.find((name) => name === key.toLowerCase());
    if (!field) throw new Error(`"${model}" accepts only ${PRICE_FIELDS.join(', ')}, not ${key}`);
    try {
      price[field] = parseUsd(value);
    } catch {
      throw new Error(`${field} of "${model}" must be a number of US dollars per million tokens, such as 2.5`);
    }
  }
  const { input, output } = price;
  if (input === undefined || output === undefined)
    throw new Error(`"${model}" needs input and output, in US dollars per million tokens`);
  return [model.toLowerCase(), { ...price, input, output }];
}

function parsePrices(raw: unknown): Record<string, ConfiguredPrice> {
  let prices = raw;
  try {
    if (typeof raw === 'string') prices = JSON.parse(raw);
  } catch {}
  if (!isRecord(prices)) throw new Error('expected prices by model, such as {"my-model": {"input": 2, "output": 10}}');
  return Object.fromEntries(Object.entries(prices).map(parseModelPrice));
}

export const costSettings = {
  contextLimit: defineSetting({
    key: 'context.limit',
    env: 'CAVEMAN_CONTEXT_LIMIT',
    description:
      'Makes a wrapped or enabled agent compact its conversation before it reaches this many tokens, from `100k` to `1m`. See [the context limit](savings.md#context-limit).',
    default: undefined,
    parse: parseContextLimit,
  }),
  prices: defineSetting({
    key: 'prices',
    env: 'CAVEMAN_PRICES',
    description:
      'Prices by model id for reports, which override the list prices. JSON in the variable. See [prices](savings.md#prices).',
    default: {} as Record<string, ConfiguredPrice>,
    parse: parsePrices,
  }),
};
