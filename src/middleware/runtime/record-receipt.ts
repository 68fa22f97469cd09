import type { Principal } from '../../auth/identity.ts';
import { findScope } from '../../store/scopes.ts';
import { saveReceipt } from '../../store/scopes-records.ts';
import type { ReceiptRequest } from './parse-body.ts';
import { assertScopeActive, createQuotaError, getOrOpenScope, getRemainingQuota, type Runtime } from './runtime.ts';

export async function recordReceipt(runtime: Runtime, receipt: ReceiptRequest, principal: Principal) {
  const { logical_call_id, attempt_id, event_kind, usage } = receipt;
  const { owner, authority } = (await getOrOpenScope(runtime, principal, receipt.scope)).scope;
  if ((await getRemainingQuota(runtime, principal)).rows < 1) throw createQuotaError();
  const isSaved = await saveReceipt(runtime.store, owner, {
    logical_call_id,
    attempt_id,
    event_kind,
    input_tokens: usage?.input_tokens ?? null,
    output_tokens: usage?.output_tokens ?? null,
    cache_read_tokens: usage?.cache_read_tokens ?? null,
    cache_write_tokens: usage?.cache_write_tokens ?? null,
    reasoning_tokens: usage?.reasoning_tokens ?? null,
  });
  if (!isSaved) assertScopeActive(runtime, await findScope(runtime.store, authority));
  return { status: 'recorded', basis: 'client_observed', verified_saved_usd: 0 };
}
