import type { OutgoingHttpHeaders } from 'node:http';

/** Thrown by a route to send an error response. `message` reaches the client, so it should state the fix. */
export class HttpError extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: OutgoingHttpHeaders;

  constructor(status: number, code: string, message = code, headers: OutgoingHttpHeaders = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}
