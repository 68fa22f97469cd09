// Compresses one tool result without reference to the conversation. Pure, so that a worker thread can run it.
import { compress } from '../engine/compress.ts';
import { detect } from '../engine/detect.ts';
import { estimateTokens } from '../engine/estimate-tokens.ts';
import { compoundFormat, isMostlyNoise } from '../engine/formats/compound.ts';
import { unpadLineNumbers } from '../engine/line-numbers.ts';
import type { Compressed, CompressOptions } from '../engine/types.ts';
import { unescapeScriptResult } from '../engine/unescape-script-result.ts';
import type { CallClassification } from './classify-call.ts';

export const LINE_NUMBERS_TRANSFORM = 'line-numbers';

/** The format of a result that "Verbatim reads" keeps line for line. */
export const VERBATIM_FORMAT = 'opened';

export interface CompressionJob extends CompressOptions {
  text: string;
  classification?: CallClassification;
}

export function createPassthroughResult(text: string, format = VERBATIM_FORMAT): Compressed {
  const tokens = estimateTokens(text);
  return { text, format, transforms: [], lossy: false, tokensBefore: tokens, tokensAfter: tokens };
}

/** Formats whose selection could omit the lines of a short file among them. */
const TERMINAL_FORMATS = new Set(['log', 'test', 'diagnostics', 'text']);

/** Returns true if `text`, from a command that prints a file and runs another program, is compressed around the file. */
const isCompoundOutput = (text: string, verbatimBelowChars: number) =>
  isMostlyNoise(text, verbatimBelowChars) || (text.length >= verbatimBelowChars && TERMINAL_FORMATS.has(detect(text)));

export function compressToolResult({ text, classification, ...options }: CompressionJob): Compressed {
  const verbatimBelowChars = classification?.verbatimBelowChars ?? 0;
  const isCompound = classification?.hasOtherOutput && isCompoundOutput(text, verbatimBelowChars);
  const isVerbatim = !isCompound && text.length < verbatimBelowChars;
  const transforms: string[] = [];
  let normalized = text;
  function applyTransform(name: string, transform: (text: string) => string): void {
    const transformed = options.disabled?.includes(name) ? normalized : transform(normalized);
    if (transformed !== normalized) transforms.push(name);
    normalized = transformed;
  }
  // Both transforms preserve every line of a file exactly.
  if (isVerbatim) applyTransform('unescape', unescapeScriptResult);
  if (classification?.addsLineNumbers) applyTransform(LINE_NUMBERS_TRANSFORM, unpadLineNumbers);

  const compressed = isVerbatim
    ? createPassthroughResult(normalized)
    : compress(normalized, {
        ...options,
        type: isCompound ? compoundFormat.name : options.type,
        dataFile: classification?.dataFile,
      });
  if (normalized === text) return compressed;
  const passthrough = createPassthroughResult(text, compressed.format);
  if (compressed.tokensAfter >= passthrough.tokensBefore) return passthrough;
  return {
    ...compressed,
    tokensBefore: passthrough.tokensBefore,
    transforms: [...transforms, ...compressed.transforms],
  };
}
