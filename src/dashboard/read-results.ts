// Reads the results of the proxy's own sessions. Results of a middleware scope belong to that scope, and are never read
// here.
import { decodeAnnotation, type LineMap } from '../store/annotations.ts';
import { findDecisions } from '../store/decisions.ts';
import { readOriginal } from '../store/originals.ts';
import type { SqlValue } from '../store/sql.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import type { Replacement } from '../types/decision.ts';

/** Texts are stored compressed and encrypted, so a search decodes each. It stops after this time, and can be resumed. */
const SEARCH_TIMEOUT_MS = 600;
const PAGE_SIZE = 200;

export interface ResultSummary {
  id: number;
  at: number;
  session: string;
  tool: string;
  /** The call's command or path. Absent in record mode and after a prune. */
  subject?: string;
  reason: string;
  format: string;
  tokensBefore: number;
  tokensAfter: number;
  /** 1 if the model received a replacement, or else 0. */
  changed: number;
  /** 1 if the agent retrieved the original, or else 0. */
  wasRetrieved: number;
}

export interface ResultDetail extends ResultSummary {
  /** The handle in the result's marker, and the one in its stub if a checkpoint evicted it. */
  handle?: string;
  stubHandle?: string;
  transforms: string[];
  /** Absent for a pruned original, and for a passthrough result that was not evicted. */
  original?: string;
  form?: Replacement;
  lineMap?: LineMap;
  /** For the result of a retrieve call: the result whose original it requested. */
  retrievedResult?: ResultSummary;
  /** The results of the retrieve calls that requested this original. */
  retrieves: ResultSummary[];
}

export interface ResultFilter {
  session?: string;
  /** Matched in any letter case against the tool, the subject, the handle and the stored text. */
  search?: string;
  reason?: string;
  wasRetrieved?: boolean;
}

interface ResultRow extends ResultSummary {
  key: string;
  handle: string | null;
  stubHandle: string | null;
  retrievedHandle: string | null;
  annotation: Uint8Array | null;
}

const WAS_RETRIEVED_SQL = `(EXISTS (SELECT 1 FROM annotations AS retrieves WHERE retrieves.retrieved_handle = handle)
  OR EXISTS (SELECT 1 FROM annotations AS retrieves WHERE retrieves.retrieved_handle = annotations.stub_handle))`;

/** `|| ''` keeps SQLite from choosing the index on `owner`, which would make it sort every row. */
const SELECT_RESULTS_SQL = `SELECT id, decisions.key, decisions.at, session, tool, reason, format, handle,
    tokens_before AS "tokensBefore", tokens_after AS "tokensAfter", CASE WHEN form IS NULL THEN 0 ELSE 1 END AS changed,
    stub_handle AS "stubHandle", retrieved_handle AS "retrievedHandle", body AS annotation,
    CASE WHEN ${WAS_RETRIEVED_SQL} THEN 1 ELSE 0 END AS "wasRetrieved"
  FROM decisions LEFT JOIN annotations ON annotations.key = decisions.key WHERE decisions.owner || '' = ?`;

type Condition = [sql: string, ...values: SqlValue[]];

const queryResults = ({ sql }: Store, conditions: Condition[], limit: number) =>
  sql.query<ResultRow>(
    `${[SELECT_RESULTS_SQL, ...conditions.map(([text]) => text)].join(' AND ')} ORDER BY id DESC LIMIT ${limit}`,
    [OPERATOR_OWNER, ...conditions.flatMap(([, ...values]) => values)],
  );

function toSummary(
  store: Store,
  { key, handle, stubHandle, retrievedHandle, annotation, ...summary }: ResultRow,
): ResultSummary {
  return { ...summary, subject: decodeAnnotation(store, key, annotation).subject };
}

const readText = async (store: Store, handle: string | null) =>
  handle ? readOriginal(store, OPERATOR_OWNER, handle) : undefined;

async function matchesSearch(store: Store, row: ResultRow, pattern: RegExp): Promise<boolean> {
  if (pattern.test([row.tool, toSummary(store, row).subject, row.handle, row.stubHandle].join(' '))) return true;
  const text =
    (await readText(store, row.handle ?? row.stubHandle).catch(() => undefined)) ??
    (row.changed ? (await findDecisions(store, OPERATOR_OWNER, [row.key]))[0]?.replacement?.text : undefined);
  return pattern.test(text ?? '');
}

/**
 * Resolves to a page of the results with an id below `beforeId`, newest first. `lastScanned` is set if older ones may
 * match too; pass its id as `beforeId` to continue.
 */
export async function listResults(store: Store, filter: ResultFilter, beforeId: number) {
  const conditions: Condition[] = [];
  if (filter.session !== undefined) conditions.push(['session = ?', filter.session]);
  if (filter.reason) conditions.push(['reason = ?', filter.reason]);
  if (filter.wasRetrieved) conditions.push([WAS_RETRIEVED_SQL]);
  const pattern = filter.search && new RegExp(RegExp.escape(filter.search), 'i');
  const deadline = performance.now() + SEARCH_TIMEOUT_MS;
  const results: ResultSummary[] = [];
  let lastScanned: Pick<ResultSummary, 'id' | 'at'> | undefined;
  for (;;) {
    const rows = await queryResults(store, [...conditions, ['id < ?', lastScanned?.id ?? beforeId]], PAGE_SIZE + 1);
    for (const row of rows) {
      if (results.length === PAGE_SIZE || (pattern && lastScanned && performance.now() > deadline))
        return { results, lastScanned };
      if (!pattern || (await matchesSearch(store, row, pattern))) results.push(toSummary(store, row));
      lastScanned = { id: row.id, at: row.at };
    }
    if (rows.length <= PAGE_SIZE) return { results, lastScanned: undefined };
  }
}

async function findRelatedResults(store: Store, { id, handle, stubHandle, retrievedHandle, wasRetrieved }: ResultRow) {
  const isSource: Condition = ['id < ? AND ? IN (handle, stub_handle)', id, retrievedHandle];
  const isRetrieve: Condition = [
    `id IN (SELECT id FROM annotations JOIN decisions USING (owner, key) WHERE retrieved_handle IN (?, ?))`,
    handle,
    stubHandle,
  ];
  const [source] = retrievedHandle ? await queryResults(store, [isSource], 1) : [];
  const retrieves = wasRetrieved ? await queryResults(store, [isRetrieve], PAGE_SIZE) : [];
  return {
    retrievedResult: source && toSummary(store, source),
    retrieves: retrieves.map((row) => toSummary(store, row)).reverse(),
  };
}

export async function readResultDetail(store: Store, id: number): Promise<ResultDetail | undefined> {
  const [row] = await queryResults(store, [['id = ?', id]], 1);
  const [decision] = row ? await findDecisions(store, OPERATOR_OWNER, [row.key]) : [];
  if (!row || !decision) return undefined;
  const evictedOriginal = await readText(store, row.stubHandle);
  return {
    ...toSummary(store, row),
    ...(await findRelatedResults(store, row)),
    transforms: decision.transforms,
    form: decision.replacement,
    original: evictedOriginal ?? (await readText(store, row.handle)),
    handle: decision.lossy ? decision.handle : undefined,
    stubHandle: (evictedOriginal && row.stubHandle) ?? undefined,
    lineMap: decodeAnnotation(store, row.key, row.annotation).lineMap,
  };
}
