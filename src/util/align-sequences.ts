export type IndexPair = [oldIndex: number, newIndex: number];

/** Pairs the nth occurrence of each key in `oldKeys` with its nth in `newKeys`. An undefined key is never paired. */
export function pairEqualKeys(oldKeys: (string | undefined)[], newKeys: (string | undefined)[]): IndexPair[] {
  const oldIndexesByKey = Map.groupBy([...oldKeys.keys()].reverse(), (index) => oldKeys[index]);
  oldIndexesByKey.delete(undefined);
  return newKeys.flatMap((key, newIndex): IndexPair[] => {
    const oldIndex = oldIndexesByKey.get(key)?.pop();
    return oldIndex === undefined ? [] : [[oldIndex, newIndex]];
  });
}

/** Returns the longest subsequence of `pairs` with increasing `oldIndex`, by patience sorting. */
export function selectOrderedPairs(pairs: IndexPair[]): IndexPair[] {
  type Link = { pair: IndexPair; previous?: Link };
  const tails: Link[] = [];
  for (const pair of pairs) {
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((tails[middle]?.pair[0] ?? 0) < pair[0]) low = middle + 1;
      else high = middle;
    }
    tails[low] = { pair, previous: tails[low - 1] };
  }
  const orderedPairs: IndexPair[] = [];
  for (let link = tails.at(-1); link; link = link.previous) orderedPairs.push(link.pair);
  return orderedPairs.reverse();
}
