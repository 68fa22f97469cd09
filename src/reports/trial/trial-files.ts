// A trial is one owner-only file, named for the time at which it started.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Conversation, Entry } from '../../policy/conversation.ts';
import type { Usage } from '../../types/usage.ts';
import { formatLocalDate } from '../../util/format-local-date.ts';
import { UserError } from '../../util/user-error.ts';

export const TRIAL_FORMAT = 1;
const EXTENSION = '.jsonl';

/** The first line of a trial file. */
export interface TrialHeader {
  format: number;
  agent: string;
  cwd: string;
  isSubscription?: boolean;
}

/** Each later line: one request, with only the entries that are new in its thread. The member names are stored. */
export interface TrialRequest extends Pick<Conversation, 'retrieve' | 'forgetful'> {
  thread: number;
  at: number;
  provider: string;
  model: string;
  usage: Usage;
  entries: Entry[];
}

export interface Trial {
  id: string;
  path: string;
  bytes: number;
}

const getTrialDirectory = (home: string) => join(home, 'ts-trials');

export function createTrialPath(home: string): string {
  const now = new Date();
  const [date, time] = [formatLocalDate(now.getTime()), now.toTimeString().slice(0, 8)];
  return join(
    getTrialDirectory(home),
    `${date.replaceAll('-', '')}-${time.replaceAll(':', '')}-${crypto.randomUUID().slice(0, 4)}${EXTENSION}`,
  );
}

/** Returns the recorded trials, newest first. */
export function listTrials(home: string): Trial[] {
  const names = existsSync(getTrialDirectory(home)) ? readdirSync(getTrialDirectory(home)) : [];
  return names
    .filter((name) => name.endsWith(EXTENSION))
    .map((name) => join(getTrialDirectory(home), name))
    .map((path) => ({ path, stats: statSync(path) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
    .map(({ path, stats }) => ({ id: basename(path, EXTENSION), path, bytes: stats.size }));
}

/** Returns the trial with `id`, or the latest trial if `id` is undefined. */
export function findTrial(home: string, id?: string): Trial {
  const trial = listTrials(home).find((trial) => id === undefined || trial.id === id);
  if (trial) return trial;
  throw new UserError(
    id === undefined
      ? 'No trial has been recorded. Record one with: caveman trial -- claude'
      : `There is no trial "${id}". See them with: caveman trial list`,
  );
}

/** Deletes the trial with `id`, or all trials if `id` is undefined. Returns the number deleted. */
export function deleteTrials(home: string, id?: string): number {
  const trials = id === undefined ? listTrials(home) : [findTrial(home, id)];
  for (const { path } of trials) rmSync(path);
  return trials.length;
}
