// The token cost of an image, by each provider's documented formula. Pages stay below the size at which the provider
// downscales them.

export interface ImagePrice {
  maxWidth: number;
  maxHeight: number;
  countTokens(width: number, height: number): number;
}

/** The largest square that Claude's standard resolution accepts without downscaling. */
const MAX_SQUARE_SIZE = { maxWidth: 1092, maxHeight: 1092 };

const countTiles = (width: number, height: number, tileSize: number) =>
  Math.ceil(width / tileSize) * Math.ceil(height / tileSize);

const createPatchPrice = (tileSize: number, tokensPerPatch: number): ImagePrice => ({
  ...MAX_SQUARE_SIZE,
  countTokens: (width, height) => Math.ceil(countTiles(width, height, tileSize) * tokensPerPatch),
});

const createTilePrice = (baseTokens: number, tokensPerTile: number): ImagePrice => ({
  maxWidth: 1024,
  maxHeight: 768,
  countTokens: (width, height) => baseTokens + tokensPerTile * countTiles(width, height, 512),
});

/** The first matching pattern applies. A model that matches none receives no images. */
const PRICES: [model: RegExp, price: ImagePrice][] = [
  [/claude/, createPatchPrice(28, 1)],
  [/gpt-4\.1-nano/, createPatchPrice(32, 2.46)],
  [/gpt-4\.1-mini/, createPatchPrice(32, 1.62)],
  [/gpt-5-nano/, createPatchPrice(32, 1.5)],
  [/gpt-5(-mini|\.[2456])(?!\d)/, createPatchPrice(32, 1.2)],
  [/gpt-5(\.1)?(-\d{4}-\d\d-\d\d)?$/, createTilePrice(70, 140)],
  [/gpt-4(o|\.1)(-\d{4}-\d\d-\d\d)?$/, createTilePrice(85, 170)],
];

export const getImagePrice = (model: string): ImagePrice | undefined =>
  PRICES.find(([pattern]) => pattern.test(model.toLowerCase()))?.[1];
