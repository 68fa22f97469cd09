// Labels for tool calls in reports. Only a program name or a path is taken from the arguments.
import { collectArgumentStrings } from '../../policy/classify-call.ts';
import type { ToolCallEntry } from '../../policy/conversation.ts';

const MAX_SCANNED_CHARS = 2000;
const SCRIPT_COMMAND = /\bcmd["']?\s*:\s*["'`]((?:[^"'`\\]|\\.)*)/;
const COMMAND_PREFIX =
  /^(?:\(|(?:cd|source|export|set|\.) [^;&\n]*[;&\n]+|\w+=(?:"[^"]*"|'[^']*'|\S*)\s|(?:sudo|time|env|timeout \S+|(?:ba|z)?sh -l?c)\s|#.*\n)\s*/;
const PROGRAM = /^(?:[\w.~/-]*\/)?([a-z][\w.-]{0,23})(?:$|\s+(?:([a-z][a-z-]{1,15})(?:\s|$))?|[;|])/i;
/** The first argument of any other program may be the user's data. */
const HAS_SUBCOMMANDS =
  /^(?:git|gh|glab|npm|npx|pnpm|yarn|bunx?|deno|cargo|go|uvx?|pip3?|poetry|docker|kubectl|helm|terraform|aws|gcloud|az|dotnet|mvn|gradlew?|make|mise|just)$/;

/** Returns the program and subcommand, such as `git diff`, or undefined if the call runs no shell command. */
export function getCommandName({ input }: ToolCallEntry): string | undefined {
  const commandArguments = collectArgumentStrings(input).flatMap(([key, text]) =>
    key === 'command' || key === 'cmd' ? text : [],
  );
  const script = typeof input === 'string' ? SCRIPT_COMMAND.exec(input.slice(0, MAX_SCANNED_CHARS))?.[1] : undefined;
  let command = (script ?? commandArguments.join(' ')).slice(0, MAX_SCANNED_CHARS).trimStart();
  if (!command) return undefined;
  while (COMMAND_PREFIX.test(command)) command = command.replace(COMMAND_PREFIX, '');
  const [, program = 'other', subcommand] = PROGRAM.exec(command) ?? [];
  return subcommand && HAS_SUBCOMMANDS.test(program) ? `${program} ${subcommand}` : program;
}

/** Returns the path that a read tool opened, or undefined for any other call. */
export const getReadFilePath = ({ name, input }: ToolCallEntry): string | undefined =>
  /read|view|open/i.test(name) ? collectArgumentStrings(input).find(([key]) => /path|file/i.test(key))?.[1] : undefined;
