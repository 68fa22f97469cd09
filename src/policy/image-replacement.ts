import type { Settings } from '../config/settings.ts';
import type { Replacement } from '../types/decision.ts';

const MAX_PAGES_PER_RESULT = 4;
/** Pages remain in a conversation permanently, and providers tighten their limits above 20 images per request. */
const MAX_PAGES_PER_CONVERSATION = 12;
/** Source and changed lines reach the model exactly ("Verbatim reads"), whichever tool printed them. */
const VERBATIM_FORMAT_PATTERN = /\b(?:code|compound|diff)\b/;
const DIFF_PATTERN = /@@ -\d+(?:,\d+)? [-+]\d|diff --git /;

export interface ImageReplacementRequest {
  /** The compressed result, before deduplication. */
  text: string;
  format: string;
  /** The token count of the best text replacement. */
  textTokens: number;
  /** The number of pages already in the conversation. */
  existingPageCount: number;
  model: string;
  /** Must be the start of the replacement's text. */
  marker: string;
  settings: Settings;
}

const matchesModelPattern = (model: string, patterns: string[]) =>
  patterns.some((pattern) => new RegExp(`^${pattern.split('*').map(RegExp.escape).join('.*')}$`, 'i').test(model));

/** Renders the result as PNG pages. Resolves to undefined if that is not allowed or not cheaper than `textTokens`. */
export async function createImageReplacement(
  request: ImageReplacementRequest,
): Promise<{ replacement: Replacement; tokens: number } | undefined> {
  const { text, format, textTokens, existingPageCount, model, marker, settings } = request;
  if (!matchesModelPattern(model, settings.pixelModels) || settings.disabledTransforms.includes('pixel'))
    return undefined;
  if (VERBATIM_FORMAT_PATTERN.test(format) || DIFF_PATTERN.test(text)) return undefined;
  const { renderPixels } = await import('../pixel/render-pixels.ts');
  const maxPages = Math.min(MAX_PAGES_PER_RESULT, MAX_PAGES_PER_CONVERSATION - existingPageCount);
  const pixels = renderPixels({ text: text.replace(`${marker}\n`, ''), textTokens, model, maxPages, marker });
  if (!pixels) return undefined;
  return {
    replacement: { text: pixels.text, images: pixels.pages.map((page) => page.toBase64()) },
    tokens: pixels.tokens,
  };
}
