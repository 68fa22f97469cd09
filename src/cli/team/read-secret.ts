import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';

/**
 * Reads a secret from piped stdin, or from a prompt without echo. An argument would be visible to other users and in
 * the shell history.
 */
export async function readSecret(prompt: string): Promise<string> {
  if (!process.stdin.isTTY) return text(process.stdin);
  const nullOutput = new Writable({ write: (_chunk, _encoding, done) => done() });
  using readline = createInterface({ input: process.stdin, output: nullOutput, terminal: true });
  process.stderr.write(prompt);
  // Ctrl-C and Ctrl-D reject.
  const secret = await readline.question('').catch(() => '');
  process.stderr.write('\n');
  return secret;
}
