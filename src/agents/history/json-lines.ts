// Reads histories stored as JSON lines. Files are streamed, and a line that is not a JSON object is counted as skipped.
import { createReadStream, globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createZstdDecompress } from 'node:zlib';
import { tryParseJson } from '../../provider-api/api-format.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { type HistoryEvent, MALFORMED_LINE_EVENT, type Transcript, UNKNOWN_LINE_EVENT } from './history.ts';

/** No provider accepts a larger request. */
const MAX_LINE_BYTES = 32 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 10;

/** Translates the lines of one file, and holds the state that they share. */
export interface LineReader {
  readLine(record: JsonObject): Iterable<HistoryEvent>;
  end?(): Iterable<HistoryEvent>;
}

const decoder = new TextDecoder();

/**
 * Yields undefined for a line over MAX_LINE_BYTES. node:readline is not used because it also splits at U+2028, which is
 * valid in JSON strings.
 */
async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string | undefined> {
  let [parts, bytes]: [Buffer[], number] = [[], 0];
  const flushLine = () => {
    const line =
      bytes > MAX_LINE_BYTES ? undefined : decoder.decode(parts.length > 1 ? Buffer.concat(parts) : parts[0]);
    [parts, bytes] = [[], 0];
    return line;
  };
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, end < 0 ? undefined : end);
      bytes += part.length;
      if (bytes <= MAX_LINE_BYTES) parts.push(part);
      if (end >= 0) yield flushLine();
      start += part.length + 1;
    }
  }
  yield flushLine();
}

export async function* readJsonLines(path: string, reader: LineReader, onProgress = (_bytes: number) => {}) {
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const chunks = path.endsWith('.zst') ? pipeline(file, createZstdDecompress(), () => {}) : file;
  let reportedBytes = 0;
  for await (const line of splitLines(chunks)) {
    if (file.bytesRead > reportedBytes) onProgress(file.bytesRead - reportedBytes);
    reportedBytes = file.bytesRead;
    if (line?.trim() === '') continue;
    const record = tryParseJson(line);
    yield* isRecord(record) ? reader.readLine(record) : [record === line ? MALFORMED_LINE_EVENT : UNKNOWN_LINE_EVENT];
  }
  yield* reader.end?.() ?? [];
}

export function findJsonLineTranscripts(
  directory: string,
  pattern: string,
  createReader: (path: string) => LineReader,
): Transcript[] {
  return globSync(pattern, { cwd: directory }).flatMap((name): Transcript[] => {
    const path = join(directory, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return [];
    return [
      {
        size: stats.size,
        modifiedAtMs: stats.mtimeMs,
        read: (onProgress) => readJsonLines(path, createReader(path), onProgress),
      },
    ];
  });
}
