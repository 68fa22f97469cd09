// A position key (column `place`) is `sessionNumber * POSITIONS_PER_SESSION + position`; the session number is stored
// in column `lane`. The FTS and vector indexes use this key, so search finds a hit's neighbours by arithmetic even when
// sessions were concurrent. Notes use session number 0 and have no neighbours.

export const POSITIONS_PER_SESSION = 2 ** 24;

export const NOTES_SESSION_NUMBER = 0;

export const getSessionNumber = (positionKey: number): number => Math.floor(positionKey / POSITIONS_PER_SESSION);

/** Returns the first and last position key of `sessionNumber`. */
export const getPositionKeyRange = (sessionNumber: number): [number, number] => [
  sessionNumber * POSITIONS_PER_SESSION,
  (sessionNumber + 1) * POSITIONS_PER_SESSION - 1,
];
