// List prices of the agents' current models that the bundled catalog lacks. A test fails for an entry that it has.
import { type Rates, scaleRates } from './cost.ts';
import { getModelProfile } from './model-profile.ts';

export const RECENT_PRICES_DATE = '2027-01-08';

/** In US dollars per million input tokens. The other rates are the multiples of the model's profile. */
export const RECENT_INPUT_PRICES = new Map([
  ['claude-opus-5-6', 4],
  ['claude-sonnet-5-6', 2],
  ['claude-fable-5-2', 8],
  ['gpt-6.3-astra', 8],
  ['gpt-6.2-astra', 8],
  ['gpt-6.2-sol', 2],
  ['gpt-6.1-terra', 1],
]);

/** OpenAI bills the whole of a longer request at these multiples. */
const GPT_LONG_CONTEXT = { promptTokens: 272_000, input: 2, output: 1.5 };

/** A provider's prefix, such as `us.anthropic.`, and a date, revision or context size after the model's name. */
const ID_AFFIXES = /^.*?(?=claude-|gpt-)|(?:[@:[]|-v\d|-20\d\d).*/g;

const normalizeId = (model: string) => model.toLowerCase().replace(ID_AFFIXES, '').replaceAll('.', '-');

const inputPricesById = new Map(RECENT_INPUT_PRICES.entries().map(([model, price]) => [normalizeId(model), price]));

/** Returns rates in US dollars per token. */
export function findRecentRates(model: string, promptTokens: number): Rates | undefined {
  const id = normalizeId(model);
  const inputPrice = inputPricesById.get(id);
  if (inputPrice === undefined) return undefined;
  const rates = scaleRates(getModelProfile(id).rates, inputPrice / 1e6);
  if (!id.startsWith('gpt-') || promptTokens <= GPT_LONG_CONTEXT.promptTokens) return rates;
  return { ...scaleRates(rates, GPT_LONG_CONTEXT.input), output: rates.output * GPT_LONG_CONTEXT.output };
}
