let stopWords: Set<string> | undefined;

const STOP_WORD_LIST = `a about after again all also am an and any are as at be because been before being both but by can could d did didn do
  does doesn doing don during each for from had has have having he her here hers herself him himself his how i if in
  into is isn it its itself just let ll m many me might more most much must my myself no nor not of off on once only or
  other our ours out over own please re s same shall she should so some such t than that the their theirs them
  themselves then there these they this those through to too under until up us ve very was wasn we were what when where
  which while who whom whose why will with would you your yours`;

/** `word` must be in lower case. The set is built on first use, because most hook runs do not need it. */
export function isStopWord(word: string): boolean {
  stopWords ??= new Set(STOP_WORD_LIST.split(/\s+/));
  return stopWords.has(word);
}
