/** Read-only calls. Their output may quote errors, and some exit with status 1 when there is no match. */
export const READ_ONLY_CALL =
  /^(?:cat|head|tail|less|sed|awk|nl|grep|rg|ag|find|fd|ls|tree|wc|echo|printf|diff|test|true|which|jq|pwd|git (?:diff|log|show|status|grep|blame)|read|read_file|read_many_files|grep_search|glob|list|list_directory|view_image)(?: |$)/i;

const SETUP_COMMAND = /^(?:cd|pushd|export|source|set|unset|sleep|echo|true|exit|\.)$/;
/** Wrapper commands that only launch the actual program. */
const LAUNCHER_PREFIX =
  /^(?:(?:sudo|time|timeout|env|nice|npx|bunx|uvx|(?:uv|poetry|pipenv) run|(?:bundle|npm|pnpm) exec) )+/;
/** Interchangeable programs, each with its canonical name. */
const PROGRAM_ALIASES: [RegExp, string][] = [
  [/^(python|pip)[\d.]+\b/, '$1'],
  [/^(?:npm|pnpm|yarn|bun)(?: run)? /, 'npm '],
];
/** Subcommands whose next argument is also part of the identity. */
const SUBCOMMAND_WITH_OPERAND = /^(?:run|exec|compose|test|install|add|pr|issue)$/;
const OPTION = /^-|^[\w-]+=|^\d+[smh]?$|[<>]/;
/** Options that change what a command verifies. A run with one is not a retry of a run without it. */
const SCOPE_OPTION =
  /(?<= )(?:-(?:run|k|t|-grep|-filter|-test-name-pattern|-testNamePattern|-deselect|-ignore|-exclude|-skip)[ =]\S+|--(?:help|version|dry-run|list|collect-only|no-verify|no-run)\b|-DskipTests\b)/g;
export const STEP_SEPARATOR = ' && ';
const WRITTEN_FILE = /(?<![\d&])>>? ?([^\s&>]+)|^\s*sed .*-i.* (\S+)\s*$/;

function getStepIdentity(step: string): string {
  const words = step
    .replace(/\bpython[\d.]* -m /, '')
    .split(/\s+/)
    .filter((word) => word && !OPTION.test(word));
  const withoutLauncher = words
    .join(' ')
    .replace(LAUNCHER_PREFIX, '')
    .replace(/^\S*[/\\]/, '');
  const [program = '', ...rest] = PROGRAM_ALIASES.reduce(
    (text, [pattern, canonicalName]) => text.replace(pattern, canonicalName),
    withoutLauncher,
  ).split(' ');
  const leadingCount = SUBCOMMAND_WITH_OPERAND.test(rest[0] ?? '') ? 2 : 1;
  const operands = rest
    .filter((word, index) => index < leadingCount || word.includes('/'))
    .map((word) => word.replace(/(?<=.)@.*/, ''));
  const identity = [program, ...operands, ...(step.match(SCOPE_OPTION) ?? [])].join(' ');
  const writtenPath = READ_ONLY_CALL.test(identity) && WRITTEN_FILE.exec(step)?.findLast(Boolean);
  return writtenPath && writtenPath !== '/dev/null' ? `write ${writtenPath}` : identity;
}

/** Removes here-documents, and the shell's operators inside quotes. */
const maskLiterals = (command: string) =>
  command
    .replaceAll('\\\n', ' ')
    .replaceAll(/(<<-? ?["']?(\w+).*)\n[\s\S]*?(?:\n\s{0,8}\2\b|$)/g, '$1')
    .replaceAll(/"[^"]*"|'[^']*'/g, (quoted) => quoted.replaceAll(/[\s;&|<>]/g, '_'));

const listStepIdentities = (maskedCommand: string) =>
  maskedCommand
    .split(/&&|\|\||[;\n]/)
    .map((step) => getStepIdentity(step.split('|')[0] ?? ''))
    .filter((step) => step && !SETUP_COMMAND.test(step.split(' ')[0] ?? '') && !step.startsWith('#'));

/**
 * Normalizes `command` to its programs and operands, without options, versions, variables, pipes or setup steps, so that
 * retries share an identity: `CI=1 pnpm build --force | tail` has the same one as `npm run build`.
 */
export function getCommandIdentity(command: string): string {
  const steps = listStepIdentities(maskLiterals(command));
  const mutatingSteps = steps.filter((step) => !READ_ONLY_CALL.test(step));
  const programSteps = mutatingSteps.filter((step) => !step.startsWith('write '));
  return [...new Set(programSteps)].join(STEP_SEPARATOR) || (mutatingSteps.at(-1) ?? steps.at(-1) ?? 'true');
}

/** Returns true if `command` can exit with status 0 although a program in it failed. */
export function isExitCodeMasked(command: string): boolean {
  const maskedCommand = maskLiterals(command).trim();
  const separator = maskedCommand.includes('pipefail') ? /\|\||[;\n]|&$/ : /[|;\n]|&$/;
  return maskedCommand
    .split(separator)
    .slice(0, -1)
    .some((part) => listStepIdentities(part).some((step) => !READ_ONLY_CALL.test(step) && !step.startsWith('write ')));
}
