// Agents wrap tool output in an envelope of status lines and tags. It is split off here so that it can be restored
// exactly.
import { compilePatternTable } from './pattern-table.ts';

const HEAD_PART = compilePatternTable([
  { producer: 'Claude Code', pattern: /(?:Error: )?Exit code:? -?\d+\n/, example: 'Exit code 1\n' },
  {
    producer: 'Codex',
    pattern:
      /(?:(?:Chunk ID:|Wall time|Process |Original token count:|Exit code:|Script |Total output lines:).{0,200}\n){1,8}Output:\n/,
    example: 'Wall time: 0.1 seconds\nOutput:\n',
  },
  {
    producer: 'Codex, truncated',
    pattern: /Warning: truncated output.{0,80}\n(?:Total output lines: \d+\n)?\n?|Total output lines: \d+\n\n/,
    example: 'Total output lines: 900\n\n',
  },
  {
    producer: 'Gemini CLI',
    pattern: /<untrusted_context>\n|(?:Command: .{0,2000}\nDirectory: .{0,500}\n)?Output: /,
    example: 'Command: ls\nDirectory: (root)\nOutput: ',
  },
  {
    producer: 'mini-swe-agent',
    pattern: /<returncode>-?\d+<\/returncode>\n(?:<warning>\n[^<]{0,2000}<\/warning>\s?)?(?:<output(?:_head)?>\n)?/,
    example: '<returncode>0</returncode>\n',
  },
  {
    producer: 'several agents',
    pattern: /<(?:stdout|output|tool_use_error|bash-stdout)>\n?/,
    example: '<tool_use_error>',
  },
  {
    producer: 'OpenCode',
    pattern: /<path>.{0,2000}<\/path>\n<type>file<\/type>\n<content>\n/,
    example: '<path>a.ts</path>\n<type>file</type>\n<content>\n',
  },
  {
    producer: 'Gemini CLI, truncated',
    pattern: /Output too large\. .{0,2000}\n/,
    example: 'Output too large. Showing the first 8,000 characters.\n',
  },
  {
    producer: 'OpenCode, truncated',
    pattern: /\.\.\.output truncated\.\.\.\n\nFull output saved to: .{0,2000}\n\n/,
    example: '...output truncated...\n\nFull output saved to: out.txt\n\n',
  },
  { producer: 'byte order mark', pattern: /\uFEFF/, example: '\uFEFF' },
]);
const HEAD = new RegExp(`^${HEAD_PART.source}{0,6}`);
const TAIL = compilePatternTable(
  [
    {
      producer: 'several agents',
      pattern: /\n?<\/(?:untrusted_context|output|(?<=\n<\/)content|output_tail|stdout|tool_use_error|bash-stdout)>/,
      example: '\n</output>',
    },
    {
      producer: 'Gemini CLI',
      pattern: /\n(?:Exit Code|Process Group PGID|Signal|Background PIDs): .*/,
      example: '\nExit Code: 1',
    },
    { producer: 'Claude Code', pattern: /\nShell cwd was reset to .*/, example: '\nShell cwd was reset to /app' },
    {
      producer: 'OpenCode',
      pattern: /\n\((?:Results are truncated|End of file|Showing lines|Output capped).*/,
      example: '\n(End of file - total 9 lines)',
    },
  ],
  { suffix: /$/ },
);
const MAX_TAIL_LINE_CHARS = 400;
const MAX_TAIL_PARTS = 12;
const [REMINDER_START, REMINDER_END] = ['<system-reminder>', '</system-reminder>'];

interface EnvelopeParts {
  head: string;
  body: string;
  tail: string;
}

export function splitEnvelope(text: string): EnvelopeParts {
  // Claude Code's preview of output that it saved to a file. It is not compressed: the stored original would only be
  // the preview.
  if (text.startsWith('<persisted-output>')) return { head: text, body: '', tail: '' };
  const head = HEAD.exec(text)?.[0] ?? '';
  let body = text.slice(head.length);
  for (let partIndex = 0; partIndex < MAX_TAIL_PARTS; partIndex++) {
    while (body.endsWith('\n') || body.endsWith('\r')) body = body.slice(0, -1);
    const reminderIndex = body.endsWith(REMINDER_END) ? body.lastIndexOf(REMINDER_START) : -1;
    const length =
      reminderIndex >= 0 ? body.length - reminderIndex : TAIL.exec(body.slice(-MAX_TAIL_LINE_CHARS))?.[0].length;
    if (!length) break;
    body = body.slice(0, -length);
  }
  return { head, body, tail: text.slice(head.length + body.length) };
}
