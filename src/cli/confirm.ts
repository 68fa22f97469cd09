import { createInterface } from 'node:readline/promises';

/** Asks a yes-or-no question. Returns false if stdin is not a terminal. */
export async function askConfirmation(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  using readline = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await readline.question(`${question} [y/N] `)).trim());
}
