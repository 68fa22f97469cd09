// Reconciles the store with a request's history before any new decision is made.

import { evictOwner } from '../../policy/compress-conversation.ts';
import { type DecisionOrigin, findDecisions, saveDecision } from '../../store/decisions.ts';
import { StoreFullError } from '../../store/quota.ts';
import { findManifest, revertReplacements, saveManifest } from '../../store/scopes-records.ts';
import type { Decision } from '../../types/decision.ts';
import type { OptimizeRequest, WireReplacement } from '../protocol.ts';
import { computeSha256, getFormatName } from './capabilities.ts';
import type { SegmentCandidate } from './parse-segments.ts';
import { createProtocolError } from './protocol-error.ts';
import type { Runtime } from './runtime.ts';

/**
 * The protocol requires an append-only history: throws `epoch_changed` if `context_manifest` does not extend the stored
 * one.
 */
export async function advanceManifest({ store }: Runtime, owner: string, request: OptimizeRequest): Promise<void> {
  const { context_manifest: items, sequence, adapter } = request;
  const computePrefixDigest = (itemCount: number) =>
    computeSha256(JSON.stringify(items.slice(0, itemCount).map((item) => [item.id, item.sha256])));
  const manifestName = computeSha256(JSON.stringify([adapter.id, adapter.serialization_revision]));
  const storedManifest = await findManifest(store, owner, manifestName);
  if (
    storedManifest &&
    (sequence < storedManifest.sequence || computePrefixDigest(storedManifest.items) !== storedManifest.digest)
  ) {
    throw createProtocolError('epoch_changed', 'the history does not extend the stored one; use a new cache_epoch');
  }
  if (storedManifest?.sequence === sequence && storedManifest.items === items.length) return;
  const nextManifest = { sequence, items: items.length, digest: computePrefixDigest(items.length) };
  if (!(await saveManifest(store, owner, manifestName, nextManifest, storedManifest)))
    throw createProtocolError('identity_conflict');
}

export async function revertStoredReplacements(runtime: Runtime, owner: string, decisions: Decision[]): Promise<void> {
  const keys = decisions.flatMap(({ key, replacement }) => (replacement ? key : []));
  if (keys.length === 0) return;
  await revertReplacements(runtime.store, owner, keys);
  evictOwner(runtime, owner);
}

const toDecision = (key: string, replacement: WireReplacement): Decision => ({
  key,
  replacement: { text: replacement.text },
  handle: replacement.recovery_handle,
  lossy: replacement.recovery_handle !== undefined,
  referencedSourceIds: replacement.leans ?? [],
  reason: replacement.recovery_handle ? 'shortened' : 'compacted',
  format: getFormatName(replacement.transform_id),
  transforms: [],
  tokensBefore: replacement.tokens_before,
  tokensAfter: replacement.tokens_after,
});

/**
 * The client is authoritative for what the model saw. Reverts replacements whose response never reached the client, and
 * stores again those that the store has lost, for example through expiry.
 */
export async function restoreClientReplacements(
  runtime: Runtime,
  origin: DecisionOrigin,
  candidates: SegmentCandidate[],
  remainingQuota: { rows: number; bytes: number },
) {
  const reportedResults = candidates.flatMap(({ result, shown }) =>
    result && shown && shown !== 'whole' ? { ...result, shown } : [],
  );
  if (reportedResults.length === 0) return;
  const foundDecisions = await findDecisions(
    runtime.store,
    origin.owner,
    reportedResults.map(({ key }) => key),
  );
  const storedDecisions = new Map(foundDecisions.map((decision) => [decision.key, decision]));
  const unconfirmedDecisions = reportedResults.flatMap(
    ({ key, shown }) => (shown === 'unconfirmed' && storedDecisions.get(key)) || [],
  );
  await revertStoredReplacements(runtime, origin.owner, unconfirmedDecisions);

  for (const { key, text, shown } of reportedResults) {
    if (typeof shown === 'string' || storedDecisions.has(key) || !text) continue;
    const storedBytes = Buffer.byteLength(shown.text) + Buffer.byteLength(text);
    if (remainingQuota.rows < 1 || storedBytes > remainingQuota.bytes) return;
    const handle = shown.recovery_handle;
    const original = handle ? { handle, text, kind: 'copy' as const } : undefined;
    await saveDecision(runtime.store, origin, toDecision(key, shown), original).catch((error) => {
      if (!(error instanceof StoreFullError)) throw error;
    });
    [remainingQuota.rows, remainingQuota.bytes] = [remainingQuota.rows - 1, remainingQuota.bytes - storedBytes];
  }
}
