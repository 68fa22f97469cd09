/** Returns `limit`, or `userLimit` from the agent's own settings if that is a lower positive number. */
export const selectLowerLimit = (limit: number, userLimit: unknown): number =>
  Number(userLimit) > 0 ? Math.min(limit, Number(userLimit)) : limit;
