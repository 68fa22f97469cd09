// A model's prices: from the `prices` setting, else the bundled catalog, else the recent list prices. No network request is made.
import type { ModelPrice } from '@pydantic/genai-prices';
import type { ConfiguredPrice } from '../config/cost-settings.ts';
import type { Settings } from '../config/settings.ts';
import { DEFAULT_RATES, type Rates, scaleRates } from './cost.ts';
import { getModelProfile } from './model-profile.ts';
import { findRecentRates } from './recent-prices.ts';

/**
 * The catalog has no date of its own, so `date` is its release date. A test checks `version` against the installed
 * package.
 */
export const PRICE_CATALOG = { name: '@pydantic/genai-prices', version: '0.1.13', date: '2026-10-15' };

/** Some prices depend on the date or the time of day. */
const PRICE_CACHE_INTERVAL_MS = 3_600_000;

export interface PriceQuery {
  provider: string;
  model: string;
  at: number;
}

/** Returns rates in US dollars per token, or undefined for a model without prices. */
export type PriceLookup = (request: PriceQuery, promptTokens: number) => Rates | undefined;

function resolveRates(prices: ModelPrice, promptTokens: number): Rates | undefined {
  const getRate = (name: string) => {
    const price = prices[`${name}_mtok`];
    if (typeof price !== 'object') return price && price / 1e6;
    return (price.tiers.findLast(({ start }) => promptTokens > start)?.price ?? price.base) / 1e6;
  };
  const input = getRate('input');
  if (!input) return undefined;
  return {
    input,
    cacheRead: getRate('cache_read') ?? input,
    cacheWrite: getRate('cache_write') ?? input,
    cacheWrite1h: getRate('cache_write_1h') ?? input * DEFAULT_RATES.cacheWrite1h,
    output: getRate('output') ?? input,
  };
}

/** A cache rate that `price` omits is the usual multiple of its input rate for the family of `model`. */
function resolveConfiguredRates(model: string, price: ConfiguredPrice): Rates {
  const defaults = scaleRates(getModelProfile(model).rates, price.input);
  const rates = {
    input: price.input,
    cacheRead: price.cache_read ?? defaults.cacheRead,
    cacheWrite: price.cache_write ?? defaults.cacheWrite,
    cacheWrite1h: price.cache_write_1h ?? defaults.cacheWrite1h,
    output: price.output,
  };
  return scaleRates(rates, 1e-6);
}

/** Returns `rates` relative to their uncached input rate, or the profile's if `model` is unpriced or free. */
export const getRelativeRates = (model: string, rates: Rates | undefined): Rates =>
  rates?.input ? scaleRates(rates, 1 / rates.input) : getModelProfile(model).rates;

export type PriceSettings = Pick<Settings, 'prices'>;

export async function loadPrices(settings: PriceSettings): Promise<PriceLookup> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const configuredRates = new Map(
    Object.entries(settings.prices).map(([model, price]) => [model, resolveConfiguredRates(model, price)]),
  );
  const priceCache = new Map<string, ModelPrice | undefined>();
  const findModelPrice = ({ provider, model, at }: PriceQuery) => {
    const timestamp = new Date(at);
    // A gateway serves other vendors' models under its own provider name, so fall back to a lookup by `model` alone.
    const match = calcPrice({}, model, { providerId: provider, timestamp }) ?? calcPrice({}, model, { timestamp });
    return match?.model_price;
  };
  return (request, promptTokens) => {
    const rates = configuredRates.get(request.model.toLowerCase());
    if (rates) return rates;
    const key = `${request.provider} ${request.model} ${Math.floor(request.at / PRICE_CACHE_INTERVAL_MS)}`;
    const prices = priceCache.getOrInsertComputed(key, () => findModelPrice(request));
    return prices ? resolveRates(prices, promptTokens) : findRecentRates(request.model, promptTokens);
  };
}
