import { existsSync } from 'node:fs';
import { setGlobalProxyFromEnv } from 'node:http';
import { join } from 'node:path';
import { writePrivateFile } from '../../util/private-file.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import { MODEL_FILES, MODEL_ID } from './model-files.ts';

export type ProgressCallback = (done: number, total: number) => void;

async function downloadFile(url: string, onProgress: ProgressCallback): Promise<Buffer> {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
  if (response.headers.get('content-type')?.includes('html')) throw new Error('the response is an HTML page');
  const totalBytes = Number(response.headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let receivedBytes = 0;
  for await (const chunk of response.body) {
    chunks.push(chunk);
    receivedBytes += chunk.length;
    onProgress(receivedBytes, totalBytes);
  }
  return Buffer.concat(chunks);
}

/** Downloads the missing model files, writing each atomically, and returns their directory. */
export async function fetchModel(
  { modelDir, modelHub, env }: MemorySettings,
  onProgress: ProgressCallback,
): Promise<string> {
  const directory = join(modelDir, MODEL_ID);
  setGlobalProxyFromEnv(env);
  for (const name of MODEL_FILES.filter((name) => !existsSync(join(directory, name)))) {
    const url = `${modelHub}/${MODEL_ID}/resolve/main/${name}`;
    const bytes = await downloadFile(url, name.endsWith('.onnx') ? onProgress : () => {}).catch((error: Error) => {
      throw new UserError(
        `Could not fetch ${url}: ${getErrorMessage(error.cause ?? error)}. Search remains lexical. ` +
          `Try again, set HF_ENDPOINT to a mirror, or put ${MODEL_FILES.join(', ')} in ${directory}.`,
      );
    });
    writePrivateFile(join(directory, name), bytes);
  }
  return directory;
}
