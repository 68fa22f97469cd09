// Detects a replica whose keys cannot read the store, before it serves a conversation with its history changed.
import { UserError } from '../../util/user-error.ts';
import { decodeBlob, encodeBlob, isEncryptedBlob } from '../blob-codec.ts';
import type { Store } from '../store.ts';

const KEY_CHECK_TEXT = 'key check';
/** A store that format 1 wrote has no key check, so its latest blobs stand in. */
const SAMPLE_STATEMENTS = [
  `SELECT body, '${KEY_CHECK_TEXT}' AS name FROM key_check`,
  `SELECT form AS body, owner || '/' || key AS name FROM decisions WHERE length(form) > 0 ORDER BY id DESC LIMIT 1`,
  `SELECT body, owner || '/' || handle AS name FROM originals LIMIT 1`,
];

export class WrongKeyError extends UserError {}

/** Stores a known text under the first key. An existing one is replaced only if `overwrite` is true. */
export async function saveKeyCheck({ sql, cipher }: Store, overwrite: boolean): Promise<void> {
  const body = await encodeBlob(KEY_CHECK_TEXT, KEY_CHECK_TEXT, cipher);
  const onConflict = overwrite ? 'UPDATE SET body = excluded.body' : 'NOTHING';
  await sql.transaction((query) =>
    query(`INSERT INTO key_check VALUES (1, ?) ON CONFLICT (id) DO ${onConflict}`, [body]),
  );
}

/** Throws `WrongKeyError` if the store is encrypted with a key that `store.cipher` lacks. */
export async function verifyEncryptionKey(store: Store): Promise<void> {
  const { sql, cipher } = store;
  for (const statement of SAMPLE_STATEMENTS) {
    const [sample] = await sql.query<{ body: Uint8Array; name: string }>(statement);
    if (!sample || !isEncryptedBlob(sample.body)) continue;
    try {
      decodeBlob(sample.body, sample.name, cipher);
    } catch {
      throw new WrongKeyError(
        'The store is encrypted with a key that is not configured. Add that key to CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY. If it is lost, run `caveman reseal` with a new key, which gives up the unreadable texts.',
      );
    }
    if (sample.name === KEY_CHECK_TEXT) return;
    break;
  }
  if (!cipher) return;
  await saveKeyCheck(store, false);
  // Another replica may have stored its key check first.
  await verifyEncryptionKey(store);
}
