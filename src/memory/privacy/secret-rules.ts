// Rules that detect credentials by their format or by a preceding label. Every pattern runs in linear time.
import { isSecretName, isSecretPropertyName } from './secret-names.ts';

interface RuleMatch {
  label: string;
  value: string;
  /** The entire text, and the offset of `label` in it. */
  text: string;
  offset: number;
}

export interface SecretRule {
  /**
   * Lower-case prefilter: every match contains one of these. Compiling every pattern would take a fifth of a hook's run
   * time.
   */
  keywords: string[];
  /** The pattern. Group 1 is the label, which is kept; group 2 is the secret. */
  source: string;
  flags: string;
  /** If present, only the matches for which it returns true are redacted. */
  isSecret?: (match: RuleMatch) => boolean;
}

const createRule = (keywords: string, source: string, flags = 'gi'): SecretRule => ({
  keywords: keywords.split('|'),
  source,
  flags,
});
const { raw } = String;

const KEY_LABEL = '[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----';
const QUOTED = raw`\\?"[^"\n]{1,4096}"|'[^'\n]{1,4096}'|\x60[^\x60\n]{1,4096}\x60`;
const VALUE = raw`(?:${QUOTED}|["']?[^\s"'\x60]+)`;
const KEY_KINDS = 'api|access|private|secret|signing|encryption|master|license|account|auth|client';
const SECRET_LABEL = `(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:${KEY_KINDS})[_ -]?key(?:[_-](?:id|base|data))?)`;
const SECRET_KEYWORDS = ['password', 'passwd', 'passphrase', 'secret', 'token', 'credential', 'credentials', 'key'];
const joinKeywordsWithSuffixes = (...suffixes: string[]) =>
  suffixes.flatMap((suffix) => SECRET_KEYWORDS.map((word) => word + suffix)).join('|');

/** Markdown emphasis or code markup around a label. */
const MARKUP = raw`(?:\*{1,3}|__|\x60)?`;
/** A value with a letter and a digit, for labels that also occur in ordinary prose. */
const PASSWORD_LIKE = raw`(?=[^\s\d]{0,64}\d)(?=\S{0,64}[a-zA-Z])(?=\S{6})${VALUE}`;
const PAIR_CONTEXT_CHARS = 300;
const PAIR_NAME = /(?:name|key)\\?["']?[ \t]{0,8}[:= ][ \t]{0,8}\\?["']?([\w./-]+)/gi;
/** The boundary of a JSON object, an XML element or a YAML list item. */
const RECORD_BOUNDARY = /[{}<>]|\n\s{0,40}- /;

/** Returns true if the record that contains a `value` field has a `name` or `key` field that denotes a secret. */
function hasSecretNameField({ label, value, text, offset }: RuleMatch): boolean {
  const end = offset + label.length + value.length;
  const before =
    text
      .slice(Math.max(0, offset - PAIR_CONTEXT_CHARS), offset)
      .split(RECORD_BOUNDARY)
      .at(-1) ?? '';
  const [after = ''] = text.slice(end, end + PAIR_CONTEXT_CHARS).split(RECORD_BOUNDARY);
  const name = ([...before.matchAll(PAIR_NAME)].at(-1) ?? [...after.matchAll(PAIR_NAME)][0])?.[1] ?? '';
  return isSecretName(name) || (before + after).includes('SecureString');
}

/** A parser's diagnostic, such as `Unexpected token: punc`, quotes source text. */
const isParserDiagnostic = ({ label, value, text, offset }: RuleMatch) =>
  /^token/i.test(label) &&
  /(?:expected|unrecognized|illegal|unknown|invalid|next|current) $/i.test(
    text.slice(Math.max(0, offset - 16), offset),
  ) &&
  /^\D{1,16}$/.test(value);

/** In a wrapped error, such as `failed to refresh token: context canceled`, the cause follows the label. */
const isWrappedError = ({ label, value, text, offset }: RuleMatch) =>
  /\b(?:(?:failed|unable) to|cannot|could not|error|invalid|missing)(?: [a-z]+){0,3} (?:passw|passp|secret|token|credential)[a-z]*: $/i.test(
    text.slice(Math.max(0, offset - 60), offset) + label,
  ) && /^[a-z]{2,12} [a-z]/.test(text.slice(offset + label.length, offset + label.length + value.length + 2));

export const PRIVATE_KEY_RULE = createRule(
  '-----begin',
  `()(-----BEGIN ${KEY_LABEL}.*?(?:-----END ${KEY_LABEL}|$))`,
  'gs',
);

export const SECRET_RULES: SecretRule[] = [
  PRIVATE_KEY_RULE,
  createRule('eyj', raw`()((?<![\w-])eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*)`, 'g'),
  createRule(
    'akia|asia|sk-|k_live|k_test|whsec_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat|glpat|xox|xapp-|aiza|ya29|pypi-|age-secret',
    raw`()((?<![\w-])(?:AKIA|ASIA|sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|ya29\.|pypi-AgE|AGE-SECRET-KEY-)[\w-]{16,})`,
    'g',
  ),
  createRule('/services/|/webhooks/', raw`(hooks\.slack\.com/services/|discord\.com/api/webhooks/)([\w/-]+)`, 'g'),
  createRule('://', raw`(://[^\s:/@]{0,256}:)((?!\d{1,5}[/?#\s"'])[^\s"']{1,256})(?=@)`, 'g'),
  // A connection string without a scheme.
  createRule('@tcp|@unix(', raw`(\b[\w.-]{1,64}:)([^\s"'\x60]{1,256})(?=@(?:tcp[46]?|unix)\()`, 'g'),
  createRule('@', raw`((?<![\w./:@-])(?!mailto)[\w.-]{1,64}:)([^\s"'\x60/]{1,256})(?=@[\w.-]{1,256}:\d{2,5}\b)`, 'g'),
  // A login pasted as `user / password`.
  createRule(
    '@',
    raw`(\w@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4}(?:[*\x60"']{0,2} {1,4}/ {1,4}|(?<!/\S{0,128})/(?!\S{0,256}/)|:(?=[^\s/]{0,64}\d)(?=[^\s/]{0,64}[a-z])(?!\S{0,256}(?:/|\.git))))((?!\S{1,64}@[\w-]{1,64}\.[a-z])${VALUE})`,
  ),
  createRule(' / ', raw`(\b(?:admin|root)\x60? / )(${PASSWORD_LIKE})`),
  createRule('sqlplus', raw`(\bsqlplus (?:-\w{1,10} )?\w{1,64}/)([^\s@]{1,256})`),
  createRule(
    'login|log in|sign in|creds|credentials|/pass|/ pass',
    raw`(\b(?:log ?in|sign in|cred(?:ential)?s|user(?:name)? ?/ ?pass(?:word)?)${MARKUP}(?::| (?:with|as|is|are):?)${MARKUP} {1,4}\x60?[\w.@+-]{1,64}\x60?(?: / |/(?=[^\s/]{0,64}\d)))(${VALUE})`,
  ),
  createRule(
    'authorization|cookie',
    raw`((?:authorization|cookie)\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?)([^\s"'][^\n"']*)`,
  ),
  createRule('bearer ', raw`(\bbearer )((?=[a-z]{0,64}[\d._-])[\w.~+/=-]{12,})`),
  createRule('curl', raw`(\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =]?["']?[^\s:]{0,256}:)(${VALUE})`),
  createRule(
    'mysql|mariadb|sshpass|mongo|login |redis-cli',
    raw`(\b(?:(?:mysql\w{0,5}|mariadb)\b[^\n]{0,200}? -p|(?:sshpass|login|mongo(?:sh|dump|restore))\b[^\n]{0,200}? -p ?|redis-cli\b[^\n]{0,200}? -a ))(${VALUE})`,
    'g',
  ),
  createRule("password '|identified by", raw`(\b(?:password|identified by) )('[^'\n]{1,256}')`),
  createRule(joinKeywordsWithSuffixes(' '), `(--[a-z-]{0,30}${SECRET_LABEL} )((?!-)${VALUE})`),
  // In prose, a word counts as a secret only if it contains a digit or is quoted.
  createRule(
    joinKeywordsWithSuffixes(' '),
    raw`(\b${SECRET_LABEL} (?:(?:(?:for|to|of) (?:[\w.@-]{1,40} ){1,4})?(?:is|was):? )?)((?=[^\s\d]{0,64}\d)[^\s"'\x60]{6,}|(?<=s:? )(?:${QUOTED}))`,
  ),
  // A label with a qualifier: `Password (staging): value`.
  createRule(
    joinKeywordsWithSuffixes(' (', '** ('),
    raw`(\b${SECRET_LABEL}${MARKUP} \([\w .@-]{1,40}\)${MARKUP}:${MARKUP} {1,8})(${VALUE})`,
  ),
  // A password after a dash, an arrow, a verb or a line break.
  createRule(
    'passw|passp|pw ',
    raw`(\bpass(?:word|wd|phrase)${MARKUP}(?: (?:[—–→]|->?) | is\r?\n)|\b(?:(?:re)?set|changed?) (?:\w{1,20} ){0,3}password to | pw )(${PASSWORD_LIKE})`,
  ),
  // A declaration with a type: `password: str = "value"`.
  createRule(
    joinKeywordsWithSuffixes(': ', ' string'),
    raw`(${SECRET_LABEL}(?:: [\w&[\] |]{1,30}?| string) = )(${QUOTED})`,
  ),
  // A name and a value as consecutive arguments: `Setenv("DB_PASSWORD", "value")` or `auth=("user", "value")`.
  createRule(
    `${joinKeywordsWithSuffixes('", ', "', ")}|auth=(`,
    raw`(\(["'][\w#.-]{0,60}${SECRET_LABEL}["'], (?=["']\S{0,64}\d)|\bauth=\(["'][^"'\n]{1,64}["'], ?)(${QUOTED})`,
  ),
  // In YAML, or an object formatted as `name: value` lines, a password may contain spaces.
  {
    ...createRule('password: |passphrase: ', raw`(^[ \t\w.:-]{0,80}pass(?:word|phrase): )([^\s"'].*)`, 'gim'),
    isSecret: (match) => !isWrappedError(match),
  },
  createRule(joinKeywordsWithSuffixes('>'), raw`(<${SECRET_LABEL}>)([^<\n]+)`),
  {
    ...createRule(
      'passw|passp|_pass|.pass|secret|token|credential|key|pwd|_auth|.auth|dsn|?sig|&sig',
      raw`((?:${SECRET_LABEL}|[_.](?:pass|pwd|auth|dsn)|;pwd|secretstring|[?&](?:key|sig|signature))\\?["']?\]?${MARKUP}[ \t]{0,8}(?::=|=>|[:=])(?:(?:\*{1,3}|__)(?=\s))?[ \t]{0,8})((?![=:])${VALUE})`,
    ),
    isSecret: (match) => !isParserDiagnostic(match) && !isWrappedError(match),
  },
  // Test runners print `PASS: name`, `pass: 12` and `"pass": true`, and prose has "second pass: …".
  createRule(
    'pass"|pass\'|pass\\|pass*|pass:|pass=|pass =|pw',
    raw`((?:["'*](?:[Pp]ass|[Pp]wd?)\\?["'*]{0,2} ?[:=]\*{0,2} ?|\b(?:pass|pwd?)(?:=| = (?=["'])|(?<![a-z] pass): (?=["'\x60]|\S{1,256}$)|: (?=[a-zA-Z]{1,64}\d))|[a-z]Pass["']? ?[:=] ?(?=["'])))((?![=/%]|\d{1,5}\b)${VALUE})`,
    'gm',
  ),
  // In an environment variable name, the keyword may appear at any position.
  {
    ...createRule(
      'secret|passw|pass=|pass =|pass_|pass:|pass"|token|credential|key|pw|_pat|salt',
      raw`(\b(?=[A-Z0-9_]{0,80}?(?:SECRET|PASSW|TOKEN(?!S|IZ)|CREDENTIAL|(?<![A-Z])(?:KEYS?|PASS|PW|PAT|SALT)(?![A-Z])))[A-Z0-9_]{2,100}(?: ?= ?|"?: (?=["'])))((?!=)${VALUE})`,
      'g',
    ),
    isSecret: ({ label }) => !isSecretPropertyName(label.replace(/\W+$/, '')),
  },
  // An environment variable in YAML, a Dockerfile or a shell that assigns without `=`.
  {
    ...createRule(
      'env |set -|_pass|_secret|_key|_token',
      raw`(\b(?:ENV|setenv|set -[a-zU]{1,3}) [A-Z\d_]{2,100} |\b[A-Z][A-Z\d_]{2,100}: (?=${PASSWORD_LIKE}))(${VALUE})`,
      'g',
    ),
    isSecret: ({ label }) => label.includes('_') && isSecretName(label),
  },
  // Name and value pairs, as in Kubernetes, ECS, SSM and CloudFormation.
  {
    ...createRule(
      'value:|value=|value"|value\'|value\\|value =|--value',
      raw`(value\\?["']?(?:[ \t]{0,8}[:=][ \t]{0,8}|(?<=--value) ))(${QUOTED}|[^\s"'\x60,}]+)`,
    ),
    isSecret: hasSecretNameField,
  },
];
