/** "CVMM" */
export const APPLICATION_ID = 0x43564d4d;

export const MIGRATIONS = [
  `CREATE TABLE project (
     id INTEGER PRIMARY KEY CHECK (id = 1),
     root TEXT NOT NULL,
     paused INTEGER NOT NULL DEFAULT 0
   ) STRICT;

   CREATE TABLE sessions (
     lane INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     agent TEXT,
     started_at INTEGER NOT NULL,
     last_at INTEGER NOT NULL,
     paused INTEGER NOT NULL DEFAULT 0
   ) STRICT;

   CREATE TABLE observations (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     place INTEGER NOT NULL UNIQUE,
     session_id TEXT NOT NULL,
     ts INTEGER NOT NULL,
     kind TEXT NOT NULL,
     agent TEXT,
     retired TEXT,
     consolidated INTEGER NOT NULL DEFAULT 0,
     digest INTEGER NOT NULL,
     provenance TEXT,
     call TEXT,
     failure TEXT,
     source TEXT,
     content TEXT NOT NULL
   ) STRICT;
   CREATE INDEX observations_by_session ON observations (session_id, ts);
   CREATE INDEX observations_by_time ON observations (ts, place);
   CREATE INDEX observations_by_digest ON observations (digest, ts);

   -- The row id is the observation's place.
   CREATE VIRTUAL TABLE words USING fts5 (
     text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
   );

   -- The id is the observation's. They are computed in that order, so the highest one shows how far the work is.
   CREATE TABLE vectors (
     id INTEGER PRIMARY KEY,
     place INTEGER NOT NULL UNIQUE,
     signs BLOB NOT NULL,
     vector BLOB NOT NULL
   ) STRICT;

   -- What each session has been told, by the digest of the text.
   CREATE TABLE injections (
     session_id TEXT NOT NULL,
     digest INTEGER NOT NULL,
     occasion TEXT NOT NULL,
     tokens INTEGER NOT NULL,
     PRIMARY KEY (session_id, digest, occasion)
   ) STRICT, WITHOUT ROWID;`,

  `ALTER TABLE observations ADD COLUMN branch TEXT;
   CREATE INDEX observations_by_branch ON observations (branch, ts) WHERE branch IS NOT NULL;

   -- The size of the agent's transcript file, in bytes, at the session's last prompt or reply.
   ALTER TABLE sessions ADD COLUMN transcript_offset INTEGER;

   -- Observations below the highest id in vectors whose content has changed, and whose vector must be recomputed.
   CREATE TABLE stale_vectors (id INTEGER PRIMARY KEY) STRICT;`,
];
