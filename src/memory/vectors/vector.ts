export const DIMENSIONS = 384;

/** Returns the embedding of `text` as a unit vector. */
export type EmbedFunction = (text: string) => Promise<Float32Array>;

/** Every component of this model's unit vectors is well below 1/3 in magnitude, so one fixed scale suffices. */
const INT8_SCALE = 384;

export const quantizeToInt8 = (vector: Float32Array): Int8Array =>
  Int8Array.from(vector, (value) => Math.max(-127, Math.min(127, Math.round(value * INT8_SCALE))));

export const BINARY_VECTOR_WORDS = DIMENSIONS / 32;

/**
 * Returns one sign bit per component. The Hamming distance between two results approximates the angle between their
 * vectors.
 */
export function quantizeToBinary(vector: Float32Array): Uint8Array {
  const binaryVector = new Uint8Array(DIMENSIONS / 8);
  for (let index = 0; index < DIMENSIONS; index++)
    if ((vector[index] as number) > 0) (binaryVector[index >> 3] as number) |= 1 << (index & 7);
  return binaryVector;
}

/** `stored` is the output of `quantizeToInt8`, which SQLite returns as unsigned bytes. */
export function computeCosineSimilarity(query: Float32Array, stored: Uint8Array): number {
  let sum = 0;
  for (let index = 0; index < DIMENSIONS; index++)
    sum += (query[index] as number) * (((stored[index] as number) << 24) >> 24);
  return sum / INT8_SCALE;
}
