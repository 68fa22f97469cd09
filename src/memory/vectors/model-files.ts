import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { MemorySettings } from '../load-memory-settings.ts';

export const MODEL_ID = 'Xenova/all-MiniLM-L6-v2';
export const MODEL_FILES = ['tokenizer.json', 'tokenizer_config.json', 'onnx/model_quantized.onnx'];

const hasModelFiles = (directory: string) => MODEL_FILES.every((name) => existsSync(join(directory, name)));

/** Returns the directory that contains the model, if it is downloaded: `modelDir/MODEL_ID`, or `modelDir` itself. */
export const findModelDirectory = ({ modelDir }: MemorySettings): string | undefined =>
  [join(modelDir, MODEL_ID), modelDir].find(hasModelFiles);
