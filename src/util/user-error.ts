/**
 * An error that the user can fix. Its message states the cause and the remediation, and is printed without a stack
 * trace.
 */
export class UserError extends Error {
  override name = 'UserError';
  exitCode = 1;
}

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const getErrorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;
