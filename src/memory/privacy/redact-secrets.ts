import {
  redactAlignedColumns,
  redactDetachedValues,
  redactSecretManifests,
  redactTableCells,
} from './redact-structures.ts';
import { CODE_EXPRESSION, PLACEHOLDER, REDACTED } from './redacted.ts';
import { hasSecretKeyword } from './secret-names.ts';
import { PRIVATE_KEY_RULE, SECRET_RULES, type SecretRule } from './secret-rules.ts';

const LONG_RUN = /(?<![\w+/-])[\w+/-]{32,}=*/g;
const NON_RANDOM_SEGMENT =
  /[A-Z]?[a-z]{3,}|(?<![a-zA-Z0-9])(?:[0-9a-f]+|[0-9A-F]+|[A-Z]+|[a-z]+\d*)(?![a-zA-Z0-9])|[_/-]/g;

/**
 * Returns true for mixed-case letters and digits that form no words. Identifiers, paths, commit hashes and UUIDs do not
 * qualify.
 */
function isRandomString(run: string): boolean {
  const isMixedCase = run !== run.toLowerCase() && run !== run.toUpperCase();
  return isMixedCase && run.replaceAll(NON_RANDOM_SEGMENT, '').length >= Math.max(14, run.length / 3);
}

const isFalsePositive = (label: string, value: string) =>
  label !== '' && (PLACEHOLDER.test(value) || (/\s$/.test(label) && CODE_EXPRESSION.test(value)));

function redactValue(match: string, label: string, value: string): string {
  if (isFalsePositive(label, value)) return match;
  const quote = /^(["'`]).*\1$/.exec(value)?.[1] ?? '';
  return label + quote + REDACTED + quote;
}

const applyRule = (text: string, { source, flags, isSecret }: SecretRule) =>
  text.replaceAll(new RegExp(source, flags), (match, label: string, value: string, offset: number) =>
    !isSecret || isSecret({ label, value, text, offset }) ? redactValue(match, label, value) : match,
  );

function applyRules(rules: SecretRule[], text: string): string {
  const lowerCaseText = text.toLowerCase();
  return rules.filter(({ keywords }) => keywords.some((hint) => lowerCaseText.includes(hint))).reduce(applyRule, text);
}

export const redactPrivateKeys = (text: string): string => applyRules([PRIVATE_KEY_RULE], text);

export function redactSecrets(text: string): string {
  const withoutStructures = hasSecretKeyword(text)
    ? redactDetachedValues(redactAlignedColumns(redactTableCells(redactSecretManifests(text).split('\n')))).join('\n')
    : text;
  return applyRules(SECRET_RULES, withoutStructures).replaceAll(LONG_RUN, (run) =>
    isRandomString(run) ? REDACTED : run,
  );
}
