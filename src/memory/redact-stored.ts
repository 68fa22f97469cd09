// Applies the current redaction rules and excluded paths to observations that are already stored.
import { removeHarnessText } from './capture/remove-harness-text.ts';
import { eraseDeletedText } from './forget.ts';
import type { Observation } from './observation.ts';
import { containsExcludedPath, dropExcludedLines } from './privacy/excluded-paths.ts';
import {
  addPasswordLikeTerms,
  addRedactedTerms,
  addWithheldTerms,
  type PrivateTerms,
  redactPrivateTerms,
} from './privacy/private-terms.ts';
import { sanitizeText } from './privacy/sanitize-text.ts';
import { isSecretCommand } from './privacy/secret-commands.ts';
import { buildIndexText } from './search/index-text.ts';
import { computeDigest } from './store/compute-digest.ts';
import type { MemoryStore } from './store/open-store.ts';
import { selectObservations } from './store/read-observations.ts';
import { softDeleteObservations } from './store/soft-delete.ts';
import type { ProgressCallback } from './vectors/fetch-model.ts';

const PAGE_ROWS = 500;
const SHELL_CALL = /^(?:bash|powershell|shell|run_shell_command|exec_command)(?: failed)?: /i;
const FILE_CALL = /^(?:read\w*|\w*edit|write\w*|replace|apply_patch)(?: failed)?: /i;

export interface RedactionCounts {
  scanned: number;
  redacted: number;
  /** Observations that would not be recorded today. */
  erased: number;
}

/**
 * Returns true for a call that the hooks skip. The end of a stored multi-line command is unknown, so its later steps are
 * known only from `call`.
 */
function isExcludedCall({ content, call = '' }: Observation, excludePaths: string[]): boolean {
  const [action = ''] = content.split('\n', 1);
  if (SHELL_CALL.test(action))
    return [action.replace(SHELL_CALL, ''), call].some(isSecretCommand) || containsExcludedPath(action, excludePaths);
  return FILE_CALL.test(action) && containsExcludedPath(action, excludePaths);
}

/** Returns the content to keep, which is empty if the observation must be erased. */
async function redactContent(observation: Observation, excludePaths: string[], terms: PrivateTerms): Promise<string> {
  const { kind, content } = observation;
  if (kind === 'tool_use' && isExcludedCall(observation, excludePaths)) {
    const [action = '', ...outputLines] = content.split('\n');
    for (const text of [action, outputLines.join('\n')]) addPasswordLikeTerms(terms, text);
    return '';
  }
  let publicText = content;
  if (kind === 'user_prompt') publicText = removeHarnessText(content);
  if (kind === 'tool_use') publicText = dropExcludedLines(content, excludePaths);
  const sanitized = await sanitizeText(publicText);
  if (kind === 'user_prompt' && sanitized !== publicText) addRedactedTerms(terms, publicText, sanitized);
  return redactPrivateTerms(sanitized, terms);
}

function replaceObservation(store: MemoryStore, { id, content, call, failure, retired }: Observation): void {
  softDeleteObservations(store, [id], retired ?? 'forgotten');
  if (!content) {
    store.runStatement('DELETE FROM observations WHERE id = ?', id);
    return;
  }
  const positionKey = store.queryValue(
    'UPDATE observations SET content = ?, digest = ?, call = ?, failure = ?, retired = ? WHERE id = ? RETURNING place',
    content,
    computeDigest(content),
    call ?? null,
    failure ?? null,
    retired ?? null,
    id,
  ) as number;
  if (retired) return;
  store.runStatement('INSERT INTO words (rowid, text) VALUES (?, ?)', BigInt(positionKey), buildIndexText(content));
  store.runStatement('INSERT OR IGNORE INTO stale_vectors VALUES (?)', id);
}

export async function redactStoredObservations(
  store: MemoryStore,
  { excludePaths, dryRun }: { excludePaths: string[]; dryRun?: boolean | undefined },
  onProgress: ProgressCallback,
): Promise<RedactionCounts> {
  const counts = { scanned: 0, redacted: 0, erased: 0 };
  const total = store.queryValue('SELECT count(*) FROM observations') as number;
  const termsBySession = new Map<string, PrivateTerms>();
  const erasedIds = new Set<number>();
  for (let lastId: number | undefined = 0; lastId !== undefined;) {
    const page = selectObservations(store, `id > ? ORDER BY id LIMIT ${PAGE_ROWS}`, lastId);
    const replacements: Observation[] = [];
    for (const observation of page) {
      const { id, kind, session_id, provenance, call, failure } = observation;
      const terms = termsBySession.getOrInsert(session_id, new Set());
      const quotesErasedCall = kind === 'lesson' && provenance?.some((citedId) => erasedIds.has(citedId));
      const content = quotesErasedCall ? '' : await redactContent(observation, excludePaths, terms);
      if (content === observation.content) continue;
      if (!content && kind === 'tool_use') erasedIds.add(id);
      counts[content ? 'redacted' : 'erased']++;
      // A call's identity and signature may contain a secret without its label.
      const removedTerms: PrivateTerms = new Set();
      addWithheldTerms(removedTerms, observation.content, content);
      replacements.push({
        ...observation,
        content,
        call: call && redactPrivateTerms(call, removedTerms),
        failure: failure && redactPrivateTerms(failure, removedTerms),
      });
    }
    if (!dryRun)
      store.runTransaction(() => {
        for (const replacement of replacements) replaceObservation(store, replacement);
      });
    counts.scanned += page.length;
    onProgress(counts.scanned, total);
    lastId = page.at(-1)?.id;
  }
  // This also completes an earlier run that was interrupted after its last change.
  if (!dryRun) eraseDeletedText(store);
  return counts;
}
