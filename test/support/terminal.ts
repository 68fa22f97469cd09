import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { getBinPath } from './run-bin.ts';

const quoteShellWord = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/**
 * Runs `caveman` in a pseudo-terminal through util-linux's `script`. `answers` maps each prompt to the input to type.
 */
export async function runOnTerminal(args, env, answers = {}) {
  const command = [process.execPath, getBinPath('caveman'), ...args].map(quoteShellWord).join(' ');
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { env, cwd: env.HOME });
  const pending = new Map(Object.entries(answers));
  let screen = '';
  child.stdout.on('data', (chunk) => {
    screen += chunk;
    for (const [prompt, input] of pending)
      if (screen.includes(prompt) && pending.delete(prompt)) child.stdin.write(input);
  });
  const [status] = await once(child, 'close');
  return { screen, status };
}
