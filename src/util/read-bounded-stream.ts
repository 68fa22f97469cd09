/**
 * Buffers all of `stream`. Once it exceeds `maxBytes`, the buffered bytes and every later chunk are passed to
 * `onOverflow` instead, and the result is empty. If `onOverflow` throws, reading stops.
 */
export async function readBoundedStream(
  stream: AsyncIterable<Buffer>,
  maxBytes: number,
  onOverflow: (bytes: Buffer) => void | Promise<void>,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    byteCount += chunk.length;
    if (byteCount > maxBytes) await onOverflow(Buffer.concat(chunks.splice(0)));
  }
  return Buffer.concat(chunks);
}
