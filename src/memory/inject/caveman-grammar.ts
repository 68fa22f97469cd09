// Compresses prose by removing articles and filler words. It never rewrites a word, and preserves anything that may be
// code.
import type { Observation } from '../observation.ts';

/** Fenced, quoted or backticked text, and any line that is indented or has the punctuation of code. */
const VERBATIM_SPAN =
  /(```[\s\S]*?(?:```|$(?![\s\S]))|^(?:[ \t]{2}|\t|[$>] ).*|^(?=[^`\n]*(?:[={}|]|&&| --?[a-z])).*|`[^`\n]*`|"[^"\n]*"|(?<!\w)'[^'\n]*')/m;

const FILLERS = [
  ...['please', 'kindly', 'basically', 'actually', 'essentially', 'obviously', 'simply', 'really', 'very', 'totally'],
  ...['definitely', 'absolutely', 'certainly', 'honestly', 'literally', 'of course', 'note that', 'it turns out that'],
  ...['it is worth noting that', 'as you can see', 'go ahead and', 'by the way', 'in order(?= to )'],
];
const toCapitalizablePattern = (phrase: string) => `[${phrase[0]}${phrase[0]?.toUpperCase()}]${phrase.slice(1)}`;

/** Each match is replaced by its first capture group. */
const REMOVAL_PATTERNS = [
  /(?<=^|[.!?] |\n)(?:Sure|Great|Perfect|Excellent|Awesome|Wow|Hey|Hi|Hello|Oh|Thanks|Thank you)[!,] ()/g,
  // After a negation, intensifiers such as "really" affect the meaning and are kept.
  new RegExp(
    `(?<=^|[ \n(])(?:[Tt]he|(?<!(?:not|n['’]t|never|no) )(?:${FILLERS.map(toCapitalizablePattern).join('|')}),?) ()`,
    'g',
  ),
  // Removes "a" only where it cannot be an identifier, and not in "a few", which differs in meaning from "few".
  /(?<=\b(?:is|was|be|been|it['’]s|that['’]s|such|what|like|as|at|in|on|to|of|for|from|with|by|ha[sd]|have|got|use[sd]?|needs?|add(?:s|ed)?|gets?|made|makes?) )an? ()(?=[a-z]{3})(?!few|little|lot|and\b)/g,
  /(?<![\w/*])\*\*([A-Za-z][^*\n/]{0,200})\*\*(?![\w/*])/g,
];

const compressProse = (prose: string) =>
  REMOVAL_PATTERNS.reduce((text, pattern) => text.replaceAll(pattern, '$1'), prose);

export const applyCavemanGrammar = (text: string): string =>
  text
    .split(VERBATIM_SPAN)
    .map((part, index) => (index % 2 ? part : compressProse(part)))
    .join('');

/** Tool calls and lessons contain commands and their output, so they are returned verbatim. */
export const compressObservation = ({ kind, content }: Pick<Observation, 'kind' | 'content'>): string =>
  kind === 'tool_use' || kind === 'lesson' ? content : applyCavemanGrammar(content);
