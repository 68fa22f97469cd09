import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

/** Lists the processes whose command line or environment contains `home`: the session host and Chrome. Linux only. */
export const listProcesses = (home) =>
  readdirSync('/proc').flatMap((pid) => {
    try {
      const [command, environment] = ['cmdline', 'environ'].map((file) => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
      return (command + environment).includes(home) ? { pid: Number(pid), command } : [];
    } catch {
      return [];
    }
  });

export async function assertAllProcessesExit(home) {
  for (let attempt = 0; attempt < 600 && listProcesses(home).length > 0; attempt++) await delay(50);
  assert.deepEqual(listProcesses(home), []);
}
