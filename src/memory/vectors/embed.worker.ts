// Loads the model from the directory in `workerData`, and replies to each text message with its vector, in order.
import { on } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import { env, InferenceSession, Tensor } from 'onnxruntime-web';
import { getDistPath, isBundled } from '../../util/package-paths.ts';
import { DIMENSIONS } from './vector.ts';

/** The sequence length that the model was trained on. Inference time grows faster than linearly with length. */
const MAX_TOKENS = 128;
const MAX_CHARS = 1500;

env.wasm.numThreads = 1;
env.logLevel = 'error';
if (isBundled) env.wasm.wasmPaths = `${pathToFileURL(getDistPath('onnx')).href}/`;

const readModelFile = (name: string) => readFileSync(join(workerData, name));
const readModelJson = (name: string) => JSON.parse(readModelFile(name).toString());
const tokenizer = new Tokenizer(readModelJson('tokenizer.json'), readModelJson('tokenizer_config.json'));
const session = await InferenceSession.create(readModelFile('onnx/model_quantized.onnx'));
const createRowTensor = (values: number[]) =>
  new Tensor('int64', BigInt64Array.from(values, BigInt), [1, values.length]);

/** Embeds without batching, because a quantized model's output varies with the other texts in its batch. */
async function embedText(text: string): Promise<Float32Array> {
  const { ids } = tokenizer.encode(text.slice(0, MAX_CHARS), { truncation: true, max_length: MAX_TOKENS });
  const output = await session.run({
    input_ids: createRowTensor(ids),
    attention_mask: createRowTensor(ids.map(() => 1)),
    token_type_ids: createRowTensor(ids.map(() => 0)),
  });
  const hiddenStates = output.last_hidden_state?.data as Float32Array;
  const sum = new Float32Array(DIMENSIONS);
  for (let index = 0; index < hiddenStates.length; index++)
    (sum[index % DIMENSIONS] as number) += hiddenStates[index] as number;
  const norm = Math.hypot(...sum);
  return sum.map((value) => value / norm);
}

const port = parentPort as MessagePort;
for await (const [text] of on(port, 'message')) port.postMessage(await embedText(text));
