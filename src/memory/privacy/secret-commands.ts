// Commands whose purpose is to print or set a secret. Their output and arguments have no label that a rule could match.
import { hasSecretKeyword, isSecretName } from './secret-names.ts';

/** Maps a program to the pattern of its arguments that handle secrets. An empty pattern matches every invocation. */
const SECRET_ARGUMENTS = new Map(
  Object.entries({
    'printenv htpasswd chpasswd mkpasswd pwgen secret-tool ansible-vault gopass lpass sops ssh-keygen': '',
    'get-secret set-secret convertto-securestring': '',
    'vault bao': ' (?:kv|read|write|login|unwrap|operator|print)\\b',
    'docker podman helm': ' --password-stdin\\b',
    op: ' (?:read|item|document|inject|signin)\\b',
    'bw keyring chamber': ' (?:get|set|read|write|list|export|unlock|create)\\b',
    pass: '^ (?:show|insert|generate|[\\w.-]+/)',
    security: '-password\\b',
    aws: ' (?:secretsmanager|(?:get|put)-parameter|assume-role|create-access-key|kms decrypt|configure (?:get|set))',
    az: ' (?:keyvault|keys list|create-for-rbac)\\b',
    'kubectl oc': ' (?:config view|(?:get|create|edit|patch) secrets?)\\b',
    'heroku dokku pulumi': ' config\\b',
    'vercel netlify railway': ' (?:env|variables)\\b',
    'terraform tofu': ' output\\b',
    'gpg age': ' (?:-d|--decrypt)\\b',
    infisical: ' export\\b',
    'npm pnpm yarn': ' config [gs]et \\S*(?:_auth|token|password)',
    'redis-cli valkey-cli': ' (?:requirepass|masterauth|auth|acl setuser)\\b',
    rabbitmqctl: ' (?:add_user|change_password|authenticate_user)\\b',
    firebase: ' functions:config:',
    keytool: ' -\\w*pass ',
    openssl: ' (?:rand|passwd)\\b',
  }).flatMap(([programs, pattern]) => programs.split(' ').map((program) => [program, pattern] as const)),
);

/** A subcommand of any program that names a secret: `gh secret set`, `gcloud auth print-access-token`. */
const SECRET_SUBCOMMAND =
  /^(?:(?:[a-z]+[.,:-])*(?:secrets?|credentials?|password|token)(?:[:,][a-z]+)?|secrets?\/[\w.-]+)$/;
/** Programs whose operands are search terms, file names or package names. */
const OPERAND_PROGRAM = /^(?:e?grep|rg|ag|find|fd|ls|cd|mkdir|echo|go|cargo|pytest|ruff|git(?! credential| config))\b/;
/** A test runner's operands are test filters. */
const TEST_RUNNER = /^(?:(?:npm|pnpm|yarn|bun)(?: run)? test|(?:npx )?(?:vitest|jest|mocha))\b/;
const MAX_SUBCOMMAND_WORDS = 8;

const ENVIRONMENT_DUMP =
  /(?:^(?:(?:then|else|do|sudo) )*| exec .* |^ssh .* )(?:env|set|export(?: -p)?|declare -[px]+|\w+ env:)$/;
const PRINT_CALL = /\b(?:echo|printf?|console\.log|write-(?:host|output)|node -p)\b|^\$env:/i;
const VARIABLE_REFERENCE = /(?:\$(?:env:|\{)?|\benv\.|\b(?:environ(?:\.get)?|getenv)[[(]\\?["'])(\w+)/g;
const PIPED_SUDO_PASSWORD = /\| ?sudo -k?S\b/;
const MAX_STEP_CHARS = 2000;

/** A message or document that a command only passes on. A here-document for a shell is a script, so it is kept. */
const PROSE_ARGUMENT =
  /<<(?<!\b(?:ssh|bash|sh)\b.{0,200})-? ?["']?(\w+).*\n[\s\S]*?(?:\n\s{0,8}\1\b|$)| (?:-a?m|--title|--body|--message)[ =](?:"[^"$]*"|'[^']*')/g;

const printsSecretVariable = (line: string) =>
  hasSecretKeyword(line) &&
  PRINT_CALL.test(line) &&
  line.matchAll(VARIABLE_REFERENCE).some(([, name = '']) => isSecretName(name));

function isSecretStep(step: string): boolean {
  if (ENVIRONMENT_DUMP.test(step)) return true;
  if (OPERAND_PROGRAM.test(step) || TEST_RUNNER.test(step)) return false;
  // A program may follow a launcher such as `sudo`, `ssh HOST` or `docker exec NAME`.
  const words = step.toLowerCase().split(/[\s"']+/);
  const runsSecretProgram = words.some((word, index) => {
    const pattern = SECRET_ARGUMENTS.get(word.slice(word.lastIndexOf('/') + 1));
    return pattern !== undefined && new RegExp(pattern).test(` ${words.slice(index + 1).join(' ')}`);
  });
  const subcommands = step.split(/[\s"']+/, MAX_SUBCOMMAND_WORDS);
  return runsSecretProgram || subcommands.slice(1).some((word) => SECRET_SUBCOMMAND.test(word));
}

/** Returns true if any step or substitution of the shell `command` prints or sets a secret. */
export function isSecretCommand(command: string): boolean {
  const splitSteps = (script: string) =>
    script
      .replaceAll('\\\n', ' ')
      .split(/[;&|\n`]|\$\(/)
      .map((step) =>
        step
          .slice(0, MAX_STEP_CHARS)
          .trim()
          .replace(/^\(+ ?(.*?)\)*$/, '$1'),
      );
  return (
    PIPED_SUDO_PASSWORD.test(command) ||
    splitSteps(command).some(printsSecretVariable) ||
    splitSteps(command.replaceAll(PROSE_ARGUMENT, '')).some(isSecretStep)
  );
}

/** Returns true if `tool` reads or writes a secret, or types into a password field that `argumentText` names. */
export const isSecretTool = (tool: string, argumentText: string): boolean =>
  /(?:secrets?|password|credentials?)(?:_?value)?$/i.test(tool) ||
  (/_(?:type|fill)(?:_|$)/.test(tool) && /passw/i.test(argumentText));
