// Parses the input file of `import`, and validates every entry before anything is written.

import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { z } from 'zod';
import { tryParseJson } from '../../provider-api/api-format.ts';
import { isRecord } from '../../util/is-record.ts';
import { parseRecord } from '../../util/parse-record.ts';
import { UserError } from '../../util/user-error.ts';
import { type ImportedObservation, MAX_CONTENT_CHARS, MAX_SESSION_ID_CHARS } from '../observation.ts';
import { EXPORT_VERSION, MARKDOWN_ENTRY, MARKDOWN_TITLE } from './export-formats.ts';
import { readCavememDatabase } from './read-cavemem-database.ts';

const MAX_FILE_MB = 500;
const SQLITE_HEADER = 'SQLite format 3';
const MAX_BRANCH_CHARS = 1000;
const MAX_TIMESTAMP_MS = 1e14;

/** A current timestamp in seconds would be interpreted as January 1970 in milliseconds. */
const isLikelyEpochSeconds = (ts: number) => ts > 1.2e9 && ts < 4e9;

const nameSchema = z.string().regex(/^[\w.:-]{1,40}$/, 'expected a short name, such as user_prompt');
const makeOptional = <Type extends z.ZodType>(type: Type) => type.nullish().transform((value) => value ?? undefined);

const entrySchema = z.object({
  id: makeOptional(z.number()).catch(undefined),
  session_id: z.union([z.string().min(1).max(MAX_SESSION_ID_CHARS), z.number().transform(String)], 'expected text'),
  ts: z
    .number('expected milliseconds since 1970')
    .min(0)
    .max(MAX_TIMESTAMP_MS, 'expected milliseconds since 1970')
    .refine((ts) => !isLikelyEpochSeconds(ts), 'expected milliseconds, and this looks like seconds')
    .transform(Math.round),
  kind: nameSchema,
  content: z.string('expected text').max(MAX_CONTENT_CHARS),
  agent: makeOptional(nameSchema),
  branch: makeOptional(z.string().max(MAX_BRANCH_CHARS)),
  provenance: makeOptional(z.array(z.number())),
  call: makeOptional(z.string()),
  failure: makeOptional(z.string()),
  source: makeOptional(z.string()),
  retired: makeOptional(z.literal('superseded')),
});

function validateEntry(value: unknown, location: string): ImportedObservation {
  const { data, error } = entrySchema.safeParse(value);
  if (data) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw new UserError(
    `${location}: ${path.length > 0 ? `"${path.join('.')}": ` : ''}${message}. Nothing was imported.`,
  );
}

function parseJsonLines(text: string, path: string): ImportedObservation[] {
  return text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    const value = parseRecord(line);
    if (value) return validateEntry(value, `${path}, line ${index + 1}`);
    throw new UserError(
      `${path}, line ${index + 1}: expected a JSON object with session_id, ts, kind and content. ` +
        'Supported inputs are JSON Lines in UTF-8, a complete file from `cavemem export`, and the data.db of the cavemem npm package.',
    );
  });
}

function isSqliteFile(path: string): boolean {
  const header = Buffer.alloc(SQLITE_HEADER.length);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, header);
  closeSync(descriptor);
  return header.toString() === SQLITE_HEADER;
}

export function readImportFile(path: string): ImportedObservation[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new UserError(`There is no file at ${path}.`);
  if (stats.isFile() && isSqliteFile(path)) return readCavememDatabase(path);
  if (stats.size > MAX_FILE_MB * 2 ** 20) throw new UserError(`${path} is over ${MAX_FILE_MB} MB. Import it in parts.`);
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.trimStart().startsWith(MARKDOWN_TITLE)) {
    return [...text.replaceAll('\r\n', '\n').matchAll(MARKDOWN_ENTRY)].map(([, fields = '', , content], index) =>
      validateEntry({ ...parseRecord(fields), content }, `${path}, entry ${index + 1}`),
    );
  }
  const document = tryParseJson(text);
  if (isRecord(document) && Number(document.version) > EXPORT_VERSION) {
    throw new UserError(`${path} was exported by a newer caveman-ts. Upgrade this installation.`);
  }
  const entries = isRecord(document) ? (document.observations ?? [document]) : document;
  return Array.isArray(entries)
    ? entries.map((value, index) => validateEntry(value, `${path}, entry ${index + 1}`))
    : parseJsonLines(text, path);
}
