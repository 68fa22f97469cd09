// Relative prices and tokenizer size by model family. It loads no catalog, so it is cheap enough for the request path,
// and it covers the releases of a family that are newer than the catalog.
import { DEFAULT_RATES, type Rates } from './cost.ts';

export interface ModelProfile {
  /** Relative to one uncached input token. */
  rates: Rates;
  /** The model's token count for each token of `estimateTokens`. */
  tokenScale: number;
}

/** Measured from the usage in recorded sessions. Opus 4.7 introduced the current tokenizer. */
const CLAUDE_TOKEN_SCALE = { current: 1.55, previous: 1.3 };

/** Claude's ids put the tier before the version, as in `opus-5-6`, except before version 4. A date is no minor version. */
const MODEL_VERSION = /(claude|gpt|gemini)-(?:([a-z]+)-)?(\d)(?:[.-](\d)(?!\d))?/;

const createProfile = (rates: Partial<Rates>, tokenScale = 1): ModelProfile => ({
  rates: { ...DEFAULT_RATES, ...rates },
  tokenScale,
});
const NO_WRITE_SURCHARGE = { cacheWrite: 1, cacheWrite1h: 1 };

function getClaudeCacheReadRate(tier: string | undefined, version: number): number {
  if (tier === 'fable' || tier === 'mythos') return version >= 5.1 ? 0.025 : 0.1;
  return tier !== 'haiku' && version >= 5.5 ? 0.05 : 0.1;
}

/** `model` may have a provider's prefix or suffix. An unknown family gets `DEFAULT_RATES` and a `tokenScale` of 1. */
export function getModelProfile(model = ''): ModelProfile {
  const [, family, tier, major, minor = 0] = MODEL_VERSION.exec(model.toLowerCase()) ?? [];
  const version = Number(`${major}.${minor}`);
  switch (family) {
    case 'claude':
      return createProfile(
        { cacheRead: getClaudeCacheReadRate(tier, version) },
        CLAUDE_TOKEN_SCALE[version >= 4.7 ? 'current' : 'previous'],
      );
    case 'gpt':
      if (version >= 5.6) return createProfile({ cacheRead: version >= 6.1 ? 0.05 : 0.1 });
      return createProfile({ ...NO_WRITE_SURCHARGE, cacheRead: version >= 5 ? 0.1 : version >= 4.1 ? 0.25 : 0.5 });
    case 'gemini':
      return createProfile({ ...NO_WRITE_SURCHARGE, cacheRead: version >= 4 ? 0.05 : 0.1 });
    default:
      return createProfile({});
  }
}
