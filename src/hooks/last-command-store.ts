// If an agent repeats the command whose output was just compressed lossily, the new output passes through. A hook has
// no access to the conversation, so it stores a checksum of that command for each recent session.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { createPrivateFile } from '../util/private-file.ts';
import { readTextFile } from '../util/read-text-file.ts';

const MAX_SESSIONS = 50;

/**
 * CRC-32, because loading node:crypto would add 10% to the hook's latency, and a collision only passes one result
 * through.
 */
const computeChecksum = (text: string) => crc32(text).toString(16).padStart(8, '0');

export function openLastCommandStore(home: string, sessionKey: string) {
  const path = join(home, 'caveman-ts.hook');
  const lines = readTextFile(path)?.split('\n') ?? [];
  const formatEntry = (command: string) => `${computeChecksum(sessionKey)} ${computeChecksum(sessionKey + command)}`;
  return {
    hasCommand: (command: string) => lines.includes(formatEntry(command)),
    setCommand(command: string | undefined): void {
      const otherSessionLines = lines.filter((line) => !line.startsWith(computeChecksum(sessionKey)));
      if (command === undefined && otherSessionLines.length === lines.length) return;
      createPrivateFile(path);
      // The write is not atomic: a lost line only causes one more result to be compressed.
      writeFileSync(
        path,
        [...otherSessionLines, ...(command === undefined ? [] : [formatEntry(command)])]
          .slice(-MAX_SESSIONS)
          .join('\n'),
      );
    },
  };
}
