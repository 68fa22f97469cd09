// Thread and goroutine dumps. Threads with an identical stack are rendered once, and the others are listed by name.

import type { Format } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { renderChunks } from '../render/render-chunks.ts';
import { type Chunk, FAILURE } from '../select/chunk.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { getLinePrefix } from '../source-text.ts';
import { compactLines } from '../text/compact-lines.ts';
import { truncateLine } from '../text/truncate-line.ts';

/** Group 1 is the name of a JVM thread, and group 2 is the id of a goroutine. */
const THREAD_HEADER = compilePatternTable(
  [
    {
      producer: 'jstack',
      pattern: /"([^"\n]{1,200})".{0,300}(?:tid=|prio=|Id=)/,
      example: '"main" #1 prio=5 tid=0x7f00 runnable',
    },
    {
      producer: 'Python faulthandler, GDB',
      pattern: /(?:Current t|T)hread (?:0x[\da-f]+|\d+) /,
      example: 'Thread 0x7f00 (most recent call first):',
    },
    { producer: 'Go', pattern: /goroutine (\d+) .{0,80}\[/, example: 'goroutine 1 [running]:' },
  ],
  { prefix: /^/, flags: 'm' },
);
const MIN_THREADS = 6;
const BLOCKED_OR_CRASHED = compilePatternTable(
  [
    {
      producer: 'jstack',
      pattern: /deadlock|BLOCKED|waiting to lock/,
      example: 'java.lang.Thread.State: BLOCKED (on object monitor)',
    },
    {
      producer: 'Go',
      pattern: /semacquire|Mutex\.R?Lock|^(?:panic|fatal error)/,
      example: 'goroutine 7 [sync.Mutex.Lock]:',
    },
    { producer: 'Python faulthandler', pattern: /^(?:Fatal|Current thread)/, example: 'Fatal Python error: Aborted' },
  ],
  { flags: 'im' },
);
const INSTANCE_DETAIL = /0x[\da-f]+\??|goroutine \d+|, \d+ minutes/g;

export const threadsFormat: Format = {
  name: 'threads',
  tokenBudget: { ratio: 0.25, minTokens: 1800 },
  parse(source) {
    const { lines } = source;
    if (!THREAD_HEADER.test(source.text)) return undefined;
    const headers = lines.map((line) => THREAD_HEADER.exec(getLinePrefix(line)));
    if (headers.filter(Boolean).length < Math.max(MIN_THREADS, lines.length / 150)) return undefined;
    return {
      compressLossless: (context) => compactLines(lines, (index) => source.protectedMask[index], context),
      compressLossy(context, budget) {
        const chunks: Chunk[] = [];
        for (let start = 0, end = 1; start < lines.length; start = end++) {
          const header = headers[start];
          while (
            end < lines.length &&
            !headers[end] &&
            end - start < (header ? 400 : 30) &&
            (lines[end - 1]?.trim() || /^\s|^$/.test(lines[end] as string))
          )
            end++;
          const isPinned = source.protectedMask.subarray(start, end).includes(1);
          const text = lines
            .slice(start, end)
            .map((line) => (isPinned ? line : truncateLine(line, 400, context)))
            .join('\n')
            .trimEnd();
          const stack = header ? (header[2] ? text : text.slice(text.indexOf('\n') + 1 || text.length)) : text;
          chunks.push({
            text,
            start,
            end,
            isPinned,
            template: stack.replace(INSTANCE_DETAIL, ''),
            severity: BLOCKED_OR_CRASHED.test(text) ? FAILURE : 0,
            shortLabel: header?.[1],
          });
        }
        const selection = selectChunks(chunks, {
          budget,
          parsedQuery: context.parsedQuery,
          smallGroupSize: 1,
          maxPerTemplate: 1,
        });
        const omittedThreads = Map.groupBy(
          chunks.filter(({ start }, index) => headers[start] && !selection.levels[index]),
          ({ template }) => template,
        );
        const renderChunk = ({ text, start, template, isPinned }: Chunk) => {
          const count = headers[start] && !isPinned && omittedThreads.get(template)?.length;
          if (!count) return text;
          omittedThreads.delete(template);
          return `${text}\n[omitted threads with the same frames: ${count}]`;
        };
        return renderChunks(chunks, selection, context, { renderChunk }).join('\n');
      },
    };
  },
};
