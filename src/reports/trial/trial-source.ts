// Reads a trial as a history, so that it is replayed and reported like any other.

import { type HistoryEvent, REPLY_EVENT, type Transcript, UNKNOWN_LINE_EVENT } from '../../agents/history/history.ts';
import { readJsonLines } from '../../agents/history/json-lines.ts';
import { type HistorySource, loadHistorySources } from '../../agents/history/readers.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { isAssistantEntry } from '../../policy/conversation.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { UserError } from '../../util/user-error.ts';
import { TRIAL_FORMAT, type Trial, type TrialHeader, type TrialRequest } from './trial-files.ts';

const isTrialRequest = (line: JsonObject): line is JsonObject & TrialRequest =>
  Array.isArray(line.entries) && isRecord(line.usage);

/** The reply to a request appears only in the next request. Any other reply predates the trial, and is not billed. */
function* generateEvents(requests: TrialRequest[], id: string, cwd: string): Generator<HistoryEvent> {
  let isReplying = false;
  for (const { entries, retrieve, forgetful, at, provider, model, usage } of requests) {
    yield {
      kind: 'session',
      metadata: { id, cwd, forgetful, retrieve: retrieve === 'absent' ? retrieve : 'callable' },
    };
    for (const entry of entries) {
      if (isAssistantEntry(entry) && !isReplying) yield REPLY_EVENT;
      isReplying = isAssistantEntry(entry);
      yield entry;
    }
    yield REPLY_EVENT;
    yield { kind: 'request', id: '', at, provider, model, usage };
    isReplying = true;
  }
}

export async function loadTrialSource({ id, path }: Trial, env: Environment): Promise<HistorySource> {
  const lines: JsonObject[] = [];
  const collectLine = (line: JsonObject) =>
    lines.push(line) === 1 || isTrialRequest(line) ? [] : [UNKNOWN_LINE_EVENT];
  const skippedEvents = await Array.fromAsync(readJsonLines(path, { readLine: collectLine }));
  const { format, agent = '', cwd = '', isSubscription = false } = (lines[0] ?? {}) as Partial<TrialHeader>;
  if (format !== TRIAL_FORMAT) {
    throw new UserError(`${path} is damaged, or from a newer caveman-ts. Upgrade, or run: caveman trial delete ${id}`);
  }
  const threads = Map.groupBy(lines.filter(isTrialRequest), ({ thread }) => thread).values();
  const createTranscript = (events: Iterable<HistoryEvent>): Transcript => ({
    size: 1,
    modifiedAtMs: 0,
    read: () => events,
  });
  const transcripts = [skippedEvents, ...threads.map((requests) => generateEvents(requests, id, cwd))].map(
    createTranscript,
  );
  const agentSource = (await loadHistorySources(env)).find((source) => source.agent === agent);
  return { listInstructionFiles: () => [], ...agentSource, agent, isSubscription, listTranscripts: () => transcripts };
}
