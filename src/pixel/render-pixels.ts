// Renders text as PNG pages, but only if they cost clearly fewer tokens than the text and can represent all of it.
import { estimateTokens } from '../engine/estimate-tokens.ts';
import { drawPage } from './draw-page.ts';
import { extractIdentifiers } from './extract-identifiers.ts';
import { canDrawText, LINE_END } from './font.ts';
import { getImagePrice } from './image-prices.ts';
import { layOutPages } from './lay-out-pages.ts';

/** Below this, one retrieve would cost more than the images save. */
const MIN_TEXT_TOKENS = 1000;
/** `textTokens` is an estimate, so a smaller saving may not be real. */
const MAX_COST_RATIO = 0.8;
const MAX_CHARACTERS_PER_PAGE = 40_000;
/** The tokens that a provider bills per image block in addition to its pixels. */
const IMAGE_BLOCK_TOKENS = 5;
const PAGE_WIDTHS = [504, 756, 1092];

export interface RenderPixelsOptions {
  text: string;
  /** The token count of the best text replacement. */
  textTokens: number;
  model: string;
  maxPages: number;
  /** The first line of the caption. */
  marker: string;
}

export interface RenderedPixels {
  /** The caption that is sent with the pages. */
  text: string;
  pages: Buffer[];
  /** The total for the caption and the pages. */
  tokens: number;
}

export function renderPixels({
  text,
  textTokens,
  model,
  maxPages,
  marker,
}: RenderPixelsOptions): RenderedPixels | undefined {
  const price = getImagePrice(model);
  if (!price || textTokens < MIN_TEXT_TOKENS || text.length > maxPages * MAX_CHARACTERS_PER_PAGE) return undefined;
  const { text: pageText, identifiers } = extractIdentifiers(text.replaceAll('\r\n', '\n'));
  if (!canDrawText(pageText)) return undefined;

  const [cheapest] = PAGE_WIDTHS.map((width) => layOutPages(pageText, Math.min(width, price.maxWidth), price))
    .filter((pages) => pages.length > 0 && pages.length <= maxPages)
    .map((pages) => ({
      pages,
      cost: pages.reduce((sum, { width, height }) => sum + price.countTokens(width, height) + IMAGE_BLOCK_TOKENS, 0),
    }))
    .sort((a, b) => a.cost - b.cost);
  if (!cheapest) return undefined;

  const captionText = [
    marker,
    `The text is in the ${cheapest.pages.length > 1 ? 'images' : 'image'}; ${LINE_END} ends a line. Retrieve it before quoting it exactly.`,
    ...(identifiers.length > 0 ? ['Each {#n} there stands for:'] : []),
    ...identifiers.map((identifier, index) => `${index + 1} ${identifier}`),
  ].join('\n');
  const tokens = cheapest.cost + estimateTokens(captionText);
  return tokens <= textTokens * MAX_COST_RATIO
    ? { text: captionText, pages: cheapest.pages.map(drawPage), tokens }
    : undefined;
}
