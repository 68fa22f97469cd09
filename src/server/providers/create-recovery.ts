// What follows a 400 response. A checkpoint that the provider has never accepted is withdrawn, and the request is sent
// without it. A history that could not be reproduced is sent again with a repair. Any other error is relayed.
import { HttpError } from '../../http/http-error.ts';
import type { CheckpointOptions, CheckpointOutcome } from '../../policy/checkpoints/checkpoint-request.ts';

/** What the provider's earlier responses to the same request have led to. */
export type RecoveryState = Pick<CheckpointOptions, 'withdrawnCause' | 'isRejected'>;

/** The errors for thinking whose history has changed, and for a history that is too long without its checkpoints. */
const HISTORY_ERROR =
  /bound to a different conversation|Invalid `?signature`? in|prompt is too long|context_length_exceeded/;

/** Clients retry a 503, but not the provider's 400. */
const createRetryError = () =>
  new HttpError(
    503,
    'checkpoint_withdrawn',
    'The provider rejected a checkpoint, which is now withdrawn. Retry the request.',
    { 'retry-after': '1' },
  );

/** Each step changes `state`, so a request is sent at most three times. */
export function createRecovery<Request extends { isProvisional: boolean }>(
  { provisionalCause, isRepairable, withdrawCheckpoint, cancelWithdrawal }: CheckpointOutcome,
  state: RecoveryState,
  recompress: (body: Buffer, state: RecoveryState) => Promise<Request>,
) {
  if (!provisionalCause && !isRepairable && !state.withdrawnCause) return undefined;
  return async (errorText: string, body: Buffer | undefined): Promise<Request | undefined> => {
    if (provisionalCause) {
      if (!(await withdrawCheckpoint()) || state.withdrawnCause) return undefined;
      if (!body) throw createRetryError();
    } else if (state.isRejected || !isRepairable || !HISTORY_ERROR.test(errorText)) {
      if (state.withdrawnCause) cancelWithdrawal();
      return undefined;
    }
    const nextState = provisionalCause
      ? { ...state, withdrawnCause: provisionalCause }
      : { ...state, isRejected: true };
    const nextRequest = body && (await recompress(body, nextState));
    // Without a repair, the request would be the one that was already rejected.
    return nextState.isRejected && !nextRequest?.isProvisional ? undefined : nextRequest;
  };
}
