// One small file per Claude Code session holds its running totals, so that the status line needs no store and no prices.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface SessionSavings {
  /** Net, at list prices. */
  usd: { saved: number; baseline: number };
  /** In uncached input tokens, which also covers unpriced models. */
  weighted: { saved: number; baseline: number };
  hasUnpricedRequests: boolean;
  /** The totals as the status line shows them. */
  text: string;
}

export const getSessionSavingsDirectory = (home: string): string => join(home, 'ts-sessions');

/** Returns undefined for an id that is not safe as a file name. */
export const getSessionSavingsPath = (home: string, sessionId: unknown): string | undefined =>
  typeof sessionId === 'string' && /^[\w-]{1,128}$/.test(sessionId)
    ? join(getSessionSavingsDirectory(home), `${sessionId}.json`)
    : undefined;

export function readSessionSavings(path: string): SessionSavings | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}
