/** The error that the middleware client and the adapters throw. `cause` is the underlying error, if one was caught. */
export class MiddlewareError extends Error {
  override name = 'MiddlewareError';
  /** A protocol error code, or a value of `Report.reason`. Stable across releases, unlike `message`. */
  readonly code: string;
  /** The delay that the runtime requested with `Retry-After`, or 0. */
  readonly retryAfterMs: number;

  constructor(
    code: string,
    detail?: string,
    { retryAfterMs = 0, ...options }: ErrorOptions & { retryAfterMs?: number } = {},
  ) {
    super(`caveman: ${detail && detail !== code ? `${code}: ${detail}` : code}`, options);
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }

  /**
   * Matches by name, because the embedded runtime is bundled separately from the client and has its own copy of this
   * class.
   */
  static override [Symbol.hasInstance](value: unknown): value is MiddlewareError {
    return value instanceof Error && value.name === 'MiddlewareError' && 'retryAfterMs' in value;
  }
}

export const toMiddlewareError = (error: unknown, code: string): MiddlewareError =>
  error instanceof MiddlewareError ? error : new MiddlewareError(code, undefined, { cause: error });
