import { HttpError } from '../../http/http-error.ts';

const HTTP_STATUS_BY_CODE = {
  invalid_request: 400,
  unsupported_version: 400,
  unknown_capability: 400,
  invalid_range: 400,
  unauthorized: 401,
  forbidden_namespace: 403,
  not_found: 404,
  request_timeout: 408,
  epoch_changed: 409,
  history_changed: 409,
  identity_conflict: 409,
  deleted: 410,
  expired: 410,
  payload_limit: 413,
  capacity: 429,
  quota_exceeded: 429,
  runtime_unavailable: 503,
  recovery_unavailable: 503,
  deadline: 504,
};

/** Creates the protocol error for `code`. `detail` names a field or a limit and never quotes the request. */
export function createProtocolError(
  code: keyof typeof HTTP_STATUS_BY_CODE,
  detail: string = code,
  retryAfterSeconds = 1,
): HttpError {
  const status = HTTP_STATUS_BY_CODE[code];
  return new HttpError(
    status,
    code,
    detail,
    status === 429 || status === 503 ? { 'retry-after': `${retryAfterSeconds}` } : {},
  );
}
