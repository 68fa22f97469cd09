// Rules that the user has stated in more than one session. They are derived from the stored prompts at each session
// start, so forgetting a prompt also withdraws its rule.
import { removeHarnessText } from '../capture/remove-harness-text.ts';
import type { Observation } from '../observation.ts';
import { extractQueryTerms } from '../search/query-terms.ts';
import { isStopWord } from '../search/stop-words.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { selectObservations } from '../store/read-observations.ts';
import { splitSentences } from './split-sentences.ts';

const MAX_RULES = 5;
const MAX_PROMPTS = 300;
/** A longer prompt is usually a pasted document or template. */
const MAX_PROMPT_CHARS = 1500;
const MAX_RULE_CHARS = 200;
/** The minimum Jaccard similarity of two statements of one rule. */
const MIN_SIMILARITY = 0.5;

const RULE_QUERY =
  'always OR never OR don OR dont OR "do not" OR "make sure" OR prefer OR stop OR avoid OR remember OR (use AND (not OR instead)) OR "from now on"';
const RULE_START =
  /(?:^|[,:;] |\b(?:and|but|please|also|you should|we|remember to) )((?:always|never|don['’]?t (?!know|think|understand|see|have|get|need|like|want|worry)|do not|make sure|(?:I )?prefer|stop \w+ing|avoid|from now on|use \S+(?: \S+)?,? (?:not|never|instead of))\b.*)/i;
/** A directive with one of these applies only to its own conversation. */
const SITUATIONAL_WORD = /\b(?:yet|for now|this|these|here|(?:it|that)\W*$)(?!\w)/i;
const NEGATION = /\b(?:never|don['’]?t|not|stop|avoid|instead of|over|rather than)\b/i;
const DIRECTIVE_WORDS = new Set([
  'always',
  'never',
  'dont',
  'make',
  'sure',
  'prefer',
  'stop',
  'avoid',
  'use',
  'using',
  'instead',
  'now',
  'ever',
]);

interface Statement {
  prompt: Observation;
  text: string;
  terms: Set<string>;
  /** The terms that follow a negation. */
  negatedTerms: Set<string>;
}

const extractRuleTerms = (text: string) =>
  new Set(
    extractQueryTerms(text)
      .filter((term) => !term.includes(' ') && !isStopWord(term) && !DIRECTIVE_WORDS.has(term))
      .map((term) => term.replace(/(?<=\w{3})(?:ing|ed|s)$/, '')),
  );

function extractStatements(prompt: Observation): Statement[] {
  return splitSentences(removeHarnessText(prompt.content)).flatMap((text) => {
    const directive = text.length <= MAX_RULE_CHARS && !text.endsWith('?') && RULE_START.exec(text)?.[1];
    if (!directive) return [];
    const negationIndex = directive.search(NEGATION);
    const terms = extractRuleTerms(directive);
    const negatedTerms = extractRuleTerms(negationIndex < 0 ? '' : directive.slice(negationIndex));
    return terms.size > 0 && !SITUATIONAL_WORD.test(directive) ? { prompt, text, terms, negatedTerms } : [];
  });
}

const hasSameSubject = (a: Statement, b: Statement) =>
  a.terms.intersection(b.terms).size >= MIN_SIMILARITY * a.terms.union(b.terms).size;

const agreesWith = (a: Statement, b: Statement) =>
  a.terms
    .intersection(b.terms)
    .values()
    .every((term) => a.negatedTerms.has(term) === b.negatedTerms.has(term));

/** Returns the latest wording of each rule. Statements before a contradicting one do not count. */
export function findRepeatedRules(store: MemoryStore): { prompt: Observation; text: string; sessionCount: number }[] {
  let statements = selectObservations(
    store,
    `id IN (SELECT id FROM words(?) JOIN observations ON place = words.rowid
            WHERE kind = 'user_prompt' AND length(content) <= ${MAX_PROMPT_CHARS} ORDER BY words.rowid DESC LIMIT ${MAX_PROMPTS})
     ORDER BY ts DESC, id DESC`,
    RULE_QUERY,
  ).flatMap(extractStatements);
  const rules = [];
  for (let latest = statements[0]; latest; latest = statements[0]) {
    const rule = latest;
    const related = new Set(statements.filter((statement) => hasSameSubject(rule, statement)));
    const sessionIds = new Set<string>();
    for (const statement of related) {
      if (!agreesWith(rule, statement)) break;
      sessionIds.add(statement.prompt.session_id);
    }
    if (sessionIds.size > 1) rules.push({ prompt: rule.prompt, text: rule.text, sessionCount: sessionIds.size });
    statements = statements.filter((statement) => !related.has(statement));
  }
  return rules.sort((a, b) => b.sessionCount - a.sessionCount).slice(0, MAX_RULES);
}
