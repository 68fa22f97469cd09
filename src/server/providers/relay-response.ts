// Streams an upstream response to the client, and passes each event to `onEvent` after forwarding it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createEventSplitter } from '../../provider-api/event-splitter.ts';
import { createDecoder } from './content-encoding.ts';
import { getEndToEndHeaders } from './headers.ts';

export type UpstreamResponse = Readable & Pick<IncomingMessage, 'statusCode' | 'statusMessage' | 'headers'>;

export async function relayResponse(
  upstreamResponse: UpstreamResponse,
  response: ServerResponse,
  onEvent?: (event: string) => void,
): Promise<void> {
  response.sendDate = false;
  response.writeHead(
    upstreamResponse.statusCode ?? 502,
    upstreamResponse.statusMessage,
    getEndToEndHeaders(upstreamResponse.headers),
  );
  // Flush the headers early: a model may take minutes to send the first body byte.
  const headerFlush = setImmediate(() => response.flushHeaders());
  upstreamResponse.once('data', () => clearImmediate(headerFlush)).pipe(response);

  const eventSplitter = onEvent && createEventSplitter(upstreamResponse.headers['content-type'] ?? '', onEvent);
  const decoder = eventSplitter && createDecoder(upstreamResponse.headers['content-encoding']);
  const decoderFinished = decoder && finished(decoder).catch(() => {});
  if (decoder) upstreamResponse.on('data', (chunk) => decoder.write(chunk));
  if (eventSplitter) (decoder ?? upstreamResponse).on('data', eventSplitter.write);

  // If the provider aborts the stream, the client's connection must be aborted too.
  await finished(upstreamResponse).catch(() => response.destroy());
  clearImmediate(headerFlush);
  decoder?.end();
  await decoderFinished;
  eventSplitter?.end();
}
