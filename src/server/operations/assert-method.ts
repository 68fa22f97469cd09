import type { IncomingMessage } from 'node:http';
import { HttpError } from '../../http/http-error.ts';

export function assertMethod({ method = '' }: IncomingMessage, ...allowedMethods: string[]): void {
  if (allowedMethods.includes(method)) return;
  throw new HttpError(405, 'method_not_allowed', `Use ${allowedMethods.join(' or ')}.`, {
    allow: allowedMethods.join(', '),
  });
}
