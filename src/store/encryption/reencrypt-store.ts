// Re-encrypts all stored blobs with the first key, so that the other keys can be removed. Safe while replicas are
// running.
import { UserError } from '../../util/user-error.ts';
import { decodeBlob, encodeBlob } from '../blob-codec.ts';
import { eraseDeletedRows } from '../reclaim-space.ts';
import type { Store } from '../store.ts';
import { saveKeyCheck } from './verify-key.ts';

const PAGE_ROWS = 100;

/** The columns that contain encoded blobs. The associated data of each blob is `owner/name`. */
const BLOB_COLUMNS = [
  { table: 'originals', name: 'handle', column: 'body', orderColumn: 'handle', initialCursor: '' },
  { table: 'decisions', name: 'key', column: 'form', orderColumn: 'id', initialCursor: 0 },
  { table: 'annotations', name: 'key', column: 'body', orderColumn: 'key', initialCursor: '' },
];

interface BlobRow {
  position: string | number;
  owner: string;
  name: string;
  packed: Uint8Array;
}

export async function reencryptStore(store: Store): Promise<{ resealed: number; unreadable: number }> {
  const { sql, cipher } = store;
  if (!cipher) throw new UserError('No encryption key is configured. Set CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY.');
  const counts = { resealed: 0, unreadable: 0 };

  for (const { table, name, column, orderColumn, initialCursor } of BLOB_COLUMNS) {
    const pageStatement = `SELECT ${orderColumn} AS position, owner, ${name} AS name, ${column} AS packed FROM ${table}
      WHERE ${orderColumn} > ? AND length(${column}) > 0 ORDER BY ${orderColumn} LIMIT ${PAGE_ROWS}`;
    for (let cursor = initialCursor; ;) {
      const rows = await sql.query<BlobRow>(pageStatement, [cursor]);
      const updates: [Uint8Array, BlobRow['position'], Uint8Array][] = [];
      for (const { position, owner, name, packed } of rows) {
        cursor = position;
        try {
          const associatedData = `${owner}/${name}`;
          updates.push([
            await encodeBlob(decodeBlob(packed, associatedData, cipher), associatedData, cipher),
            position,
            packed,
          ]);
        } catch {
          counts.unreadable++;
        }
      }
      // Compare-and-swap: a row that was replaced concurrently is not updated.
      const updateStatement = `UPDATE ${table} SET ${column} = ? WHERE ${orderColumn} = ? AND ${column} = ?`;
      await sql.transaction(async (query) => {
        for (const values of updates) await query(updateStatement, values);
      });
      counts.resealed += updates.length;
      if (rows.length < PAGE_ROWS) break;
    }
  }
  await saveKeyCheck(store, true);
  await eraseDeletedRows(store);
  return counts;
}
