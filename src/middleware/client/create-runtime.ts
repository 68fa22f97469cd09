// The client shared by all adapters. It never makes a model call fail unless `strict` is true.

import type { ToolResultEntry } from '../../policy/conversation.ts';
import { retrievePage, selectText } from '../../policy/retrieve.ts';
import { tryParseJson } from '../../provider-api/api-format.ts';
import { UserError } from '../../util/user-error.ts';
import { ALL_BRANCHES_FEATURE, type Capabilities, type Deletion } from '../protocol.ts';
import { type CallResult, compressCall } from './compress-call.ts';
import { type Connection, createConnection } from './connection.ts';
import { createEmbeddedTransport } from './embedded-transport.ts';
import { fetchOriginal } from './fetch-original.ts';
import { createHttpTransport, type HttpOptions } from './http-transport.ts';
import { MiddlewareError, toMiddlewareError } from './middleware-error.ts';
import type { ModelCall } from './model-call.ts';
import { createReport, type Report } from './report.ts';
import { parseRetrieveInput, RETRIEVE_DEFINITION, type RetrieveInput, type RetrieveTool } from './retrieve-tool.ts';
import { type Scope, toWireScope } from './scope.ts';
import { createSessionCache, markSessionDeleted, type Session } from './session.ts';

const MODES = ['off', 'record', 'compress'] as const;
const MAX_DEADLINE_MS = 2 ** 31 - 1;
/** Error codes that are not thrown even when `strict` is true. */
const NON_FATAL_CODES = new Set(['provider_state_retained']);

export interface RuntimeOptions extends HttpOptions {
  /** The URL of a running `caveman start`. If omitted, the runtime is embedded in this process and uses SQLite. */
  endpoint?: string | URL;
  /**
   * The directory of the embedded runtime's database and `caveman.yaml`. Default: `CAVEMAN_HOME`, or `~/.caveman`, or a
   * temporary directory if that is not writable.
   */
  home?: string;
  /**
   * `off` does nothing, `record` measures without modifying requests, `compress` replaces results. Default: `compress`.
   */
  mode?: (typeof MODES)[number];
  /**
   * If true, a failure throws a `MiddlewareError` before the model is called, instead of passing results through
   * unmodified.
   */
  strict?: boolean;
  /** Called once per model call. Exceptions and rejections from it are ignored. */
  onReport?: (report: Report) => unknown;
}

export interface MiddlewareRuntime {
  readonly mode: (typeof MODES)[number];
  readonly lastReport: Report | undefined;
  /**
   * Optional. Connects in advance, so that the first model call does not wait.
   *
   * @returns The runtime's capabilities, or undefined if `mode` is `off`.
   * @throws {MiddlewareError} `unsupported_version` if the runtime is too old; `closed` after `close()`;
   *   `runtime_unavailable`, `deadline` or a protocol error code such as `unauthorized` if the request to the runtime
   *   fails.
   */
  ready(): Promise<Capabilities | undefined>;
  /**
   * Retrieves the original of a compressed result.
   *
   * @param scope - The scope of the conversation.
   * @param input - The handle, and optionally a line range or a query.
   * @returns The exact original, its range `input.lines`, or the passages that match `input.query`.
   * @throws {MiddlewareError} `invalid_scope`; `invalid_range` if `input.lines` is invalid; `not_found`, `expired` or
   *   `deleted` if the original does not exist; `recovery_unavailable` if it fails its checksum; `closed` after
   *   `close()`; `runtime_unavailable`, `deadline` or a protocol error code such as `unauthorized` if the request to
   *   the runtime fails.
   */
  retrieve(scope: Scope, input: Omit<RetrieveInput, 'page'>): Promise<string>;
  /**
   * Creates the `caveman_retrieve` tool, for an application that runs its own tool loop.
   *
   * @param scope - The scope of the conversation, or a function that returns it for each execution.
   * @returns The tool's definition and its `execute` function, which never rejects.
   */
  retrieveTool(scope: Scope | (() => Scope | undefined)): RetrieveTool;
  /**
   * Permanently deletes the data of a session. Later model calls in a deleted scope pass through unmodified.
   *
   * @param scope - With only `namespace` and `session_id`, every branch and cache epoch is deleted. With `branch_id` or
   *   `cache_epoch`, only that scope is.
   * @returns The runtime's confirmation of the deletion.
   * @throws {MiddlewareError} `invalid_scope`; `unsupported_version` if the runtime cannot delete all branches;
   *   `closed` after `close()`; `runtime_unavailable`, `deadline` or a protocol error code such as `unauthorized` if
   *   the request to the runtime fails.
   */
  deleteSession(scope: Scope): Promise<Deletion>;
  /**
   * Releases the runtime's resources.
   *
   * @returns A promise that resolves when calls in progress have finished and the store is closed.
   */
  close(): Promise<void>;
  /**
   * For adapters: compresses the tool results of one model call.
   *
   * @param call - The model call, with a function that parses its history.
   * @returns The replacement text of each result that is replaced.
   * @throws {MiddlewareError} Only if `strict` is true, with the report's `reason` as its code.
   */
  view(call: ModelCall): Promise<Map<ToolResultEntry, string>>;
}

/** Resolves with reason 'cancelled' as soon as `signal` aborts. The framework then throws its own abort error. */
function raceWithAbort(
  pendingResult: Promise<CallResult>,
  signal: AbortSignal | null | undefined,
): Promise<CallResult> {
  if (!signal) return pendingResult;
  return new Promise((resolve, reject) => {
    const onAbort = () => resolve({ status: 'skipped', reason: 'cancelled', replacementTexts: new Map() });
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort, { once: true });
    pendingResult.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

/**
 * Creates the client that all adapters share. It connects on first use.
 *
 * @param options - The runtime's location, credentials and mode. By default it is embedded in this process.
 * @returns The runtime to pass to an adapter. Call `close()` on shutdown.
 * @throws {MiddlewareError} `invalid_option` if `mode` or `deadlineMs` is invalid; `invalid_endpoint` if `endpoint` is
 *   invalid or not allowed.
 */
export function createMiddlewareRuntime(options: RuntimeOptions = {}): MiddlewareRuntime {
  const { endpoint, home, deadlineMs, mode = 'compress', strict = false, onReport } = options;
  if (!MODES.includes(mode)) throw new MiddlewareError('invalid_option', `mode must be one of ${MODES.join(', ')}`);
  if (deadlineMs !== undefined && !(deadlineMs > 0 && deadlineMs <= MAX_DEADLINE_MS)) {
    throw new MiddlewareError('invalid_option', `deadlineMs must be a number from 1 to ${MAX_DEADLINE_MS}`);
  }
  const transport =
    endpoint === undefined ? createEmbeddedTransport({ home, deadlineMs }) : createHttpTransport(endpoint, options);
  let connection: Connection | undefined = createConnection(transport);
  const sessions = createSessionCache();
  const inFlight = new Set<Promise<unknown>>();
  let lastReport: Report | undefined;

  function requireConnection(): Connection {
    if (!connection) throw new MiddlewareError('closed', 'close() has been called');
    return connection;
  }

  function runInSession<Value>(
    scope: Scope | undefined,
    operation: (session: Session, activeConnection?: Connection) => Promise<Value>,
  ) {
    const activeConnection = connection;
    const pendingResult = toWireScope(scope).then(async (normalizedScope) => {
      const session = sessions.getOrCreateSession(normalizedScope);
      return operation(session, activeConnection).finally(() => sessions.updateSessionSize(session));
    });
    const completion: Promise<unknown> = pendingResult.catch(() => {}).then(() => inFlight.delete(completion));
    inFlight.add(completion);
    return pendingResult;
  }

  async function compressOrSkip(call: ModelCall, callId: string): Promise<CallResult> {
    if (mode === 'off') return { status: 'disabled', reason: 'off', replacementTexts: new Map() };
    try {
      const parsedRequest = call.parseRequest();
      return await runInSession(parsedRequest.scope, (session, activeConnection) =>
        compressCall(activeConnection, session, {
          callId,
          call,
          parsedRequest,
          scope: session.scope,
          mode,
          isStrict: strict,
        }),
      );
    } catch (error) {
      const failure = toMiddlewareError(error, 'adapter_error');
      return { status: 'skipped', reason: failure.code, replacementTexts: new Map(), failure };
    }
  }

  const retrieveOriginal = (scope: Scope | undefined, input: unknown, selectText: typeof retrievePage) =>
    runInSession(scope, async (session, activeConnection) => {
      const { handle, ...selection } = parseRetrieveInput(input);
      const original = await fetchOriginal(activeConnection, session, handle);
      try {
        return selectText(original, selection);
      } catch (error) {
        throw error instanceof UserError
          ? new MiddlewareError('invalid_range', error.message, { cause: error })
          : error;
      }
    });

  return {
    mode,
    get lastReport() {
      return lastReport;
    },

    async ready() {
      if (mode === 'off') return undefined;
      requireConnection().invalidateCapabilities();
      return requireConnection().getCapabilities();
    },

    async view(call) {
      const callId = crypto.randomUUID();
      const callResult = await raceWithAbort(compressOrSkip(call, callId), call.signal);
      const report = createReport(call.adapter, callId, callResult);
      lastReport = report;
      (async () => onReport?.(report))().catch(() => {});
      if (strict && callResult.failure && !NON_FATAL_CODES.has(callResult.failure.code)) throw callResult.failure;
      return callResult.replacementTexts;
    },

    retrieve: (scope, input) => retrieveOriginal(scope, input, selectText),

    retrieveTool: (scope) => ({
      ...structuredClone(RETRIEVE_DEFINITION),
      async execute(input) {
        try {
          return {
            text: await retrieveOriginal(
              typeof scope === 'function' ? scope() : scope,
              tryParseJson(input),
              retrievePage,
            ),
            isError: false,
          };
        } catch (error) {
          // The model receives only the error code and an instruction, because the message of an outage would reveal
          // the endpoint or a file path.
          const { code, message } = toMiddlewareError(error, 'recovery_unavailable');
          const isSafeForModel = ['not_found', 'deleted', 'expired', 'invalid_range'].includes(code);
          return {
            text: isSafeForModel ? message : `caveman: ${code}. Run the tool that gave this result again.`,
            isError: true,
          };
        }
      },
    }),

    deleteSession: (scope) =>
      runInSession(scope, async (session, activeConnection) => {
        markSessionDeleted(session);
        const { transport, getCapabilities } = activeConnection ?? requireConnection();
        if (scope.branch_id !== undefined || scope.cache_epoch !== undefined)
          return transport.deleteSession({ scope: session.scope });
        sessions.markBranchesDeleted(session.scope);
        const isSupported = (await getCapabilities()).features.includes(ALL_BRANCHES_FEATURE);
        const deletion = await transport.deleteSession({
          scope: session.scope,
          all_branches: isSupported || undefined,
        });
        if (isSupported) return deletion;
        throw new MiddlewareError(
          'unsupported_version',
          'the runtime deleted only branch "main" at epoch "0". Upgrade it, or delete each scope with its branch_id and cache_epoch',
        );
      }),

    async close() {
      connection = undefined;
      await Promise.all(inFlight);
      await transport.close();
    },
  };
}
