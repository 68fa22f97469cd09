// Records the conversation of each successful request. A request repeats the previous one's entries, so only the new
// entries are written. A write failure stops the recording, but never the session.
import { appendFileSync } from 'node:fs';
import type { ProtectRules } from '../../config/protect-settings.ts';
import { hashText } from '../../policy/call-metadata.ts';
import type { Entry } from '../../policy/conversation.ts';
import { findProtectedEntries } from '../../policy/protection/protection-matcher.ts';
import type { ProxyEvents } from '../../server/route.ts';
import { formatCount } from '../../util/format-count.ts';
import { writePrivateFile } from '../../util/private-file.ts';
import { getErrorMessage } from '../../util/user-error.ts';
import { isSuccessful } from '../totals.ts';
import { createTrialPath, TRIAL_FORMAT, type TrialHeader, type TrialRequest } from './trial-files.ts';

export interface TrialRecorder {
  recordRequest(...request: ProxyEvents['conversation']): void;
  /** Returns the message to print when the session ends. */
  getSummary(): string;
}

const redactEntry = (entry: Entry): Entry =>
  entry.kind === 'call' ? { ...entry, input: {} } : entry.kind === 'result' ? { ...entry, text: '' } : entry;

/** The arguments and results of the calls that `protectRules` name are not recorded. */
export function createTrialRecorder(home: string, cwd: string, protectRules: ProtectRules): TrialRecorder {
  const path = createTrialPath(home);
  const hashCache = new WeakMap<Entry, string>();
  /** The entry hashes of each thread. A sub-agent, or a history that the agent rewrote, starts a new thread. */
  const threads: string[][] = [];
  let [requestCount, failureMessage] = [0, ''];

  function appendRequest(...[record, conversation]: ProxyEvents['conversation']): void {
    const { agent, at, provider, model, isSubscription } = record;
    const { inputTokens, cacheReadTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens } = record;
    const { entries, retrieve, forgetful } = conversation;
    const entryHashes = entries.map((entry) =>
      hashCache.getOrInsertComputed(entry, () => hashText(JSON.stringify(entry))),
    );
    const prefixThreads = threads.filter(
      (threadHashes) => threadHashes.length > 0 && threadHashes.every((hash, index) => hash === entryHashes[index]),
    );
    const longest = prefixThreads.sort((a, b) => b.length - a.length)[0];
    const thread = longest ? threads.indexOf(longest) : threads.length;
    threads[thread] = entryHashes;

    const usage = { inputTokens, cacheReadTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens };
    const protectedEntries = findProtectedEntries(entries, protectRules);
    const line: TrialRequest = {
      thread,
      at,
      provider,
      model,
      usage,
      retrieve,
      forgetful,
      entries: entries
        .slice(longest?.length)
        .map((entry) => (protectedEntries.has(entry) ? redactEntry(entry) : entry)),
    };
    const header: TrialHeader = { format: TRIAL_FORMAT, agent, cwd, isSubscription };
    if (requestCount === 0) writePrivateFile(path, `${JSON.stringify(header)}\n`);
    appendFileSync(path, `${JSON.stringify(line)}\n`, { mode: 0o600 });
    requestCount++;
  }

  return {
    recordRequest(...request) {
      try {
        if (!failureMessage && isSuccessful(request[0])) appendRequest(...request);
      } catch (error) {
        failureMessage = ` Then the recording stopped: ${getErrorMessage(error)}.`;
      }
    },
    getSummary: () =>
      requestCount > 0
        ? `Recorded ${formatCount(requestCount, 'request')} in ${path}.${failureMessage} Compare with \`caveman trial report\`; remove with \`caveman trial delete\`.`
        : `No request to a model was recorded.${failureMessage}`,
  };
}
