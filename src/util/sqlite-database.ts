// Node 26.10 and earlier export this class only as `DatabaseSync`. Turbopack fails on an import of `node:sqlite`, which
// it would meet in the embedded middleware runtime.
import type { DatabaseSync } from 'node:sqlite';

export const Database = process.getBuiltinModule('node:sqlite').DatabaseSync;
export type Database = DatabaseSync;
