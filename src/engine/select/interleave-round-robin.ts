/** Yields the first item of each list, then the second of each, and so on, for at most `maxRounds` rounds. */
export function* interleaveRoundRobin(lists: number[][], maxRounds: number): Generator<number> {
  for (let round = 0, remainingLists = lists; round < maxRounds && remainingLists.length > 0; round++) {
    for (const list of remainingLists) if (round < list.length) yield list[round] as number;
    remainingLists = remainingLists.filter((list) => list.length > round + 1);
  }
}
