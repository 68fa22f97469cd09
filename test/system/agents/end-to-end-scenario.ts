// The end-to-end scenario (compress, retrieve, edit, resume) for any agent that has a driver.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createNoisyLog, createSourceFile, findHandle } from '../../support/conversation.ts';
import { createAgentWorkspace, startListener } from '../../support/real-agents.ts';

export const LOG = createNoisyLog(1, 400);
export const SOURCE = createSourceFile();

export const createProjectWorkspace = () =>
  createAgentWorkspace({
    'serve.js': `console.log(process.argv[2] ? ${JSON.stringify(createNoisyLog(2, 400))} : ${JSON.stringify(LOG)});`,
    'total.ts': `${SOURCE}\n`,
  });

export function assertCompressed(result, log = LOG) {
  assert.ok(findHandle(result), result.slice(0, 500));
  assert.ok(result.length < log.length / 8, `${result.length} characters`);
  assert.match(result, /ERROR payment \d failed: connection refused by ledger/);
}

/** Runs `command` followed by the agent's arguments, and asserts exit status 0 and an unmodified history. */
export async function runScript(workspace, agent, command, steps) {
  agent.setScript(steps);
  const run = await workspace.run([...command, ...agent.buildArgs('Go')], agent.env);
  assert.equal(run.status, 0, run.stderr);
  assert.deepEqual(agent.mock.rejected, []);
}

export async function runEndToEndScenario(name, startDriver) {
  const workspace = createProjectWorkspace();
  await using agent = await startDriver(workspace);
  await using firstListener = await startListener(workspace, agent.offlineEnv);
  const env = { ...agent.env, CAVEMAN_LISTEN: firstListener.host };

  agent.setScript([
    { shell: 'node serve.js' },
    (results) => ({ retrieve: findHandle(results[0]) ?? 'none' }),
    { read: 'total.ts' },
    { edit: 'total.ts', from: 'item.total * 7,', to: 'item.total * 700,' },
    { say: 'The ledger refused.' },
  ]);
  const run = await workspace.run(['caveman', name, ...agent.buildArgs('Why did the payment fail?')], env);
  assert.equal(run.status, 0, run.stderr);
  assert.match(run.stdout, /The ledger refused\./);
  assert.match(run.stderr.trimEnd().split('\n').at(-1), /^caveman: .*saved/i);
  const [compressed, retrieved, readResult] = agent.results;
  assertCompressed(compressed);
  assert.ok(retrieved.includes(LOG), retrieved.slice(0, 500));
  for (const line of SOURCE.split('\n')) assert.ok(readResult.includes(line), line);
  assert.match(readFileSync(join(workspace.repo, 'total.ts'), 'utf8'), /item\.total \* 700,/);

  await firstListener.kill();
  await using _secondListener = await startListener(workspace, {
    ...agent.offlineEnv,
    CAVEMAN_LISTEN: firstListener.host,
  });
  agent.setScript([
    { shell: 'node serve.js again' },
    { retrieve: findHandle(compressed) },
    { say: 'It refused again.' },
  ]);
  const resumed = await workspace.run(['caveman', name, ...agent.buildArgs('Try once more.', { resume: true })], env);
  assert.equal(resumed.status, 0, resumed.stderr);
  assert.match(resumed.stdout, /It refused again\./);
  assert.deepEqual(agent.mock.rejected, []);
  assert.equal(agent.results.length, 6);
  assert.equal(agent.results[0], compressed);
  assertCompressed(agent.results[4]);
  assert.ok(agent.results[5].includes(LOG));
  return { workspace, agent };
}
