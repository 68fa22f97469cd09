import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zstdDecompressSync } from 'node:zlib';
import { Database } from '../../src/util/sqlite-database.ts';

const ZSTD_MAGIC = Buffer.from('28b52ffd', 'hex');

function decompressFrames(bytes) {
  const texts = [];
  for (let index = bytes.indexOf(ZSTD_MAGIC); index >= 0; index = bytes.indexOf(ZSTD_MAGIC, index + 1)) {
    try {
      texts.push(zstdDecompressSync(bytes.subarray(index)).toString());
    } catch {
      // A frame that spans database pages is read through SQL instead.
    }
  }
  return texts;
}

function readBlobs(path) {
  using database = new Database(path, { readOnly: true });
  return database
    .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")
    .all()
    .flatMap(({ name }) => database.prepare(`SELECT * FROM "${name}"`, { readBigInts: true }).all())
    .flatMap(Object.values)
    .flatMap((value) => (value instanceof Uint8Array ? [Buffer.from(value)] : []));
}

/** Returns the text of every file under `directory`, write-ahead logs included, with compressed blobs decoded. */
export function readStoredText(directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .flatMap((path) => [readFileSync(path), ...(path.endsWith('.db') ? readBlobs(path) : [])])
    .flatMap((bytes) => [bytes.toString(), ...decompressFrames(bytes)])
    .join('\n');
}
