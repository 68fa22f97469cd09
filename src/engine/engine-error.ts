import { UserError } from '../util/user-error.ts';

export type EngineErrorCode =
  | 'invalid_argument'
  | 'unknown_type'
  | 'unsupported_language'
  | 'parser_failed'
  | 'invalid_json'
  | 'invalid_toon'
  | 'invalid_tool_catalog';

/** The error that the engine's public functions throw. `cause` is the underlying error, if one was caught. */
export class EngineError extends UserError {
  override name = 'EngineError';
  /** Stable across releases, unlike `message`. */
  readonly code: EngineErrorCode;
  /** The name of the parameter that the call failed on, such as `options.type`. */
  readonly parameter: string;

  constructor(code: EngineErrorCode, parameter: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.parameter = parameter;
  }
}

export function assertString(value: unknown, parameter: string): asserts value is string {
  if (typeof value !== 'string')
    throw new EngineError('invalid_argument', parameter, `${parameter} must be a string; received ${typeof value}.`);
}
