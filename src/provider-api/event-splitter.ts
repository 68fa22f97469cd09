// Splits a response body into JSON texts: server-sent events, AWS event-stream messages, or a single document.
import { createParser } from 'eventsource-parser';

const MAX_READ_BYTES = 64 * 1024 * 1024;
/** An AWS message: its length, its headers' length, a checksum, the headers, the payload, a checksum. */
const [PRELUDE_BYTES, CHECKSUM_BYTES] = [12, 4];
/** Invoke wraps the model's own event in base64. */
const BASE64_EVENT_PATTERN = /^\s*\{.{0,200}?"bytes"\s*:\s*"([^"]*)"/s;

export interface EventSplitter {
  write(chunk: Buffer): void;
  end(): void;
}

function createSseSplitter(onEventText: (text: string) => void): EventSplitter {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => onEventText(data) });
  return { write: (chunk) => parser.feed(decoder.decode(chunk, { stream: true })), end: () => parser.feed('\n\n') };
}

function createAwsStreamSplitter(onEventText: (text: string) => void): EventSplitter {
  let [chunks, bufferedBytes, requiredBytes]: [Buffer[], number, number] = [[], 0, PRELUDE_BYTES];
  return {
    write(chunk) {
      chunks.push(chunk);
      bufferedBytes += chunk.length;
      if (bufferedBytes < requiredBytes) return;
      let remaining = Buffer.concat(chunks);
      for (requiredBytes = PRELUDE_BYTES; remaining.length >= PRELUDE_BYTES; requiredBytes = PRELUDE_BYTES) {
        requiredBytes = Math.max(remaining.readUInt32BE(0), PRELUDE_BYTES + CHECKSUM_BYTES);
        if (remaining.length < requiredBytes) break;
        const payload = remaining.toString(
          'utf8',
          PRELUDE_BYTES + remaining.readUInt32BE(4),
          requiredBytes - CHECKSUM_BYTES,
        );
        const base64Event = BASE64_EVENT_PATTERN.exec(payload)?.[1];
        onEventText(base64Event ? Buffer.from(base64Event, 'base64').toString() : payload);
        remaining = remaining.subarray(requiredBytes);
      }
      [chunks, bufferedBytes] = [[remaining], remaining.length];
    },
    end() {},
  };
}

function createDocumentSplitter(onEventText: (text: string) => void): EventSplitter {
  const chunks: Buffer[] = [];
  return { write: (chunk) => void chunks.push(chunk), end: () => onEventText(Buffer.concat(chunks).toString()) };
}

export function createEventSplitter(contentType: string, onEventText: (text: string) => void): EventSplitter {
  const isAws = contentType.includes('amazon.eventstream');
  const splitter = (
    isAws ? createAwsStreamSplitter : contentType.includes('json') ? createDocumentSplitter : createSseSplitter
  )(onEventText);
  let totalBytes = 0;
  return {
    write(chunk) {
      totalBytes += chunk.length;
      if (totalBytes <= MAX_READ_BYTES) splitter.write(chunk);
    },
    end: splitter.end,
  };
}
