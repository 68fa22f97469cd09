// Parses a query into the weighted stems that the selector matches.
import type { Query } from '../types.ts';

export interface Term {
  stem: string;
  weight: number;
}

export interface ParsedQuery {
  /** Sorted by descending weight. */
  terms: Term[];
  /** Whether the query asks for the largest, smallest, first or last of something. */
  requestsMinOrMax: boolean;
  requestsLinks: boolean;
}

const MAX_TERMS = 64;
const MAX_QUERY_CHARS = 1200;
const PREFIX_CHARS = 5;
const FIELD_WEIGHTS = { task: 1, lastWords: 0.8, call: 0.4 };

const STOP_WORDS = new Set(
  `a about after again all also am an and any anything are as at be because been before being both but by can could did
  do does doing done each else find for from get gets give go got had has have here how i if in into is it its itself
  just know let like look make many may me more most much must my need no not now of on one only or other our out over
  please say says see shall she should show so some something still such take tell than that the their them then there
  these they this those to too up us use used very want was we were what when where whether which while who whose why
  will with would yet you your according command cmd description workdir true false null http https www com`.split(
    /\s+/,
  ),
);

/** Each group joins common words with the synonyms that programs and manuals use. */
const SYNONYM_GROUPS = [
  'limit max maximum',
  'delete remove drop purge clear',
  'stop kill terminate shutdown exit',
  'start launch boot init',
  'slow latency duration elapsed',
  'folder directory dir',
  'setting option config parameter flag',
  'login auth credential password',
  'memory mem heap ram rss',
  'allow permit enable',
  'forbid deny disable disallow reject',
  'address addr host',
  'upgrade update',
  'author owner maintainer',
  'price cost amount',
].map((group) => group.split(' '));

const CJK = '\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af';
const LETTER = 'A-Za-z0-9\\u00c0-\\u1fff';
const WORD = new RegExp(`[${CJK}]+|[${LETTER}]+(?:[-_./:@]+[${LETTER}]+)*`, 'g');
const CJK_START = new RegExp(`^[${CJK}]`);
const WORD_PART_BOUNDARY = /[-_./:@]+|(?<=[a-z])(?=[A-Z])/;
const SUFFIX = /(?<=\D{3})(?:ations?|ings?|ions?|ies|ied|ed|es|ly|(?<!s)s|e|y)$/;
const SUPERLATIVE_WORD = /\w{2,}est|most|least|last|first|worst|max(?:imum)?|min(?:imum)?|top|peak/;
const NOT_SUPERLATIVE = /\w*test|\w*quest|rest|manifest|suggest|interest|digest|ingest|guest|nest|west/;
const SUPERLATIVE = new RegExp(`\\b(?!(?:${NOT_SUPERLATIVE.source})\\b)(?:${SUPERLATIVE_WORD.source})\\b|最`, 'i');
const LINK_WORD = /\b(?:links?|urls?|hrefs?)\b/i;

/** Converts `text` to lower case without changing its length, so that offsets remain valid. */
export const foldCase = (text: string): string => text.replaceAll('İ', 'I').toLowerCase();

const stemWord = (word: string) => word.replace(SUFFIX, '').replace(/(?<=..)([bdgmnprt])\1$/, '$1');

function* extractTerms(word: string): Generator<[string, number]> {
  if (CJK_START.test(word)) {
    for (let index = 0; index < Math.max(1, word.length - 1); index++) yield [word.slice(index, index + 2), 0.8];
    return;
  }
  const parts = word.split(WORD_PART_BOUNDARY).map(foldCase);
  if (parts.length > 1) yield [foldCase(word), 2];
  for (const part of parts) {
    if (part.length < 2 || STOP_WORDS.has(part) || (parts.length > 1 && /^\d{1,3}$/.test(part))) continue;
    const stem = stemWord(part);
    const weight = parts.length > 1 ? 0.6 : 1;
    if (stem.length > PREFIX_CHARS && !/\d/.test(stem)) {
      yield [stem, weight / 2];
      yield [stem.slice(0, PREFIX_CHARS), weight / 2];
    } else yield [stem, weight];
    for (const group of SYNONYM_GROUPS) {
      if (group.includes(part) || group.includes(stem)) for (const synonym of group) yield [stemWord(synonym), 0.3];
    }
  }
}

/** Keeps the start and end of a long `text`, which is where a request usually states its goal. */
const truncateMiddle = (text: string) =>
  text.length > MAX_QUERY_CHARS ? `${text.slice(0, MAX_QUERY_CHARS / 2)} ${text.slice(-MAX_QUERY_CHARS / 2)}` : text;

export function parseQuery(query: Query = {}): ParsedQuery {
  const weights = new Map<string, number>();
  for (const field of ['task', 'lastWords', 'call'] as const) {
    const words = new Set(truncateMiddle(query[field] ?? '').match(WORD));
    // The weight of each word decreases with the number of distinct words in the field.
    const scale = FIELD_WEIGHTS[field] * Math.min(1, Math.sqrt(30 / words.size));
    for (const word of words) {
      for (const [stem, weight] of extractTerms(word))
        weights.set(stem, Math.max(weights.get(stem) ?? 0, weight * scale));
    }
  }
  const requestText = `${truncateMiddle(query.task ?? '')}\n${truncateMiddle(query.lastWords ?? '')}`;
  const terms = Array.from(weights, ([stem, weight]) => ({ stem, weight })).sort((a, b) => b.weight - a.weight);
  return {
    terms: terms.slice(0, MAX_TERMS),
    requestsMinOrMax: SUPERLATIVE.test(requestText),
    requestsLinks: LINK_WORD.test(requestText),
  };
}
