// Random forks, retries, races, restarts and store faults around checkpoints, against Claude's history rules.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createNoisyLog, findHandle } from '../../../test/support/conversation.ts';
import { getAnthropicToolResults } from '../../../test/support/mock-anthropic.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { readOriginal } from '../../store/originals.ts';
import { pruneStore } from '../../store/prune.ts';
import { OPERATOR_OWNER } from '../../store/store.ts';
import {
  appendUserText,
  countThinking,
  createExpiredHistory,
  createFileReads,
  isStub,
  startCheckpointRig,
  TWO_HOURS_MS,
} from './checkpoints.fixture.ts';

const REPLICA_ENVS = [{}, { CAVEMAN_CHECKPOINTS: 'off' }, { CAVEMAN_CHECKPOINTS: 'expired' }];
const HEALTHY_EVENTS = ['none', 'pause', 'pause', 'restart', 'race', 'count', 'reject'];
const FAULT_EVENTS = ['outage', 'restart in an outage', 'prune', 'store lost'];

const createStepsArbitrary = (events) =>
  fc.array(
    fc.record({
      event: fc.constantFrom(...events),
      // 0 continues the latest branch. A greater number retries or resumes an earlier one.
      age: fc.oneof({ arbitrary: fc.constant(0), weight: 2 }, { arbitrary: fc.nat(8), weight: 1 }),
      isRewind: fc.boolean(),
      callCount: fc.constantFrom(0, 0, 0, 2, 9),
      usesReplica: fc.boolean(),
    }),
    { minLength: 10, maxLength: 16 },
  );

let logCount = 0;
const createCalls = (count) =>
  count === 0
    ? []
    : [
        ...createFileReads(count - 1),
        { name: 'Bash', input: { command: `./run ${logCount}` }, output: createNoisyLog(logCount++, 150) },
      ];

async function assertRecoverable({ forwarded }, messages, { services }) {
  const originals = getAnthropicToolResults({ messages });
  const results = [...getAnthropicToolResults(forwarded)];
  assert.ok(!results.slice(-12).some(([, text]) => isStub(text)));
  for (const [id, text] of results.filter(([, text]) => isStub(text)))
    assert.equal(await readOriginal(services.store, OPERATOR_OWNER, findHandle(text)), originals.get(id));
}

/** Runs `steps`, and resolves to the number of checkpoints made and to the provider's errors about thinking. */
async function runSteps(steps, replicaEnv) {
  await using rig = await startCheckpointRig({}, { thinkingTokens: 1500 });
  let replica = await rig.startProxy(replicaEnv);
  const branches = [await createExpiredHistory(rig, createCalls(18))];
  let checkpointCount = 0;
  for (const { event, age, isRewind, callCount, usesReplica } of steps) {
    let messages = branches.at(-1 - (age % branches.length));
    if (age > 0 && isRewind && messages.at(-1).content[0].type === 'text')
      messages = appendUserText(messages.slice(0, -1));
    if (event === 'pause') rig.advanceClock(TWO_HOURS_MS);
    if (event === 'prune') await pruneStore(rig.proxy.services.store, Date.now(), true);
    if (event === 'store lost') {
      rig.home = createTempDirectory();
      replica = await rig.startProxy(replicaEnv);
    }
    if (/restart|prune|lost/.test(event)) await rig.restartProxy();
    if (event === 'count') await rig.send(messages, { path: '/v1/messages/count_tokens' });
    // The provider refuses any first request that has lost all its thinking.
    rig.provider.findError = (request) => {
      rig.provider.findError = undefined;
      return event === 'reject' && countThinking(request) === 0 ? 'unexpected content' : undefined;
    };

    const proxies =
      event === 'race' ? [rig.proxy, replica] : [usesReplica && !/outage/.test(event) ? replica : rig.proxy];
    rig.proxy.isStoreDown = /outage/.test(event);
    const responses = await Promise.all(
      proxies.map((proxy) => rig.send(messages, { proxy, calls: createCalls(callCount) })),
    );
    for (const [index, response] of responses.entries()) {
      if (event === 'reject' && response.status === 400) continue;
      assert.equal(response.status, 200, JSON.stringify(response.reply));
      if (!rig.proxy.isStoreDown) await assertRecoverable(response, messages, proxies[index]);
      if (response.record.checkpoint?.cause) checkpointCount++;
      branches.push(callCount > 0 ? response.history : appendUserText(response.history));
    }
    rig.proxy.isStoreDown = false;
    for (const proxy of proxies) await proxy.services.store.writeQueue.flush();
  }
  return { checkpointCount, bindingErrors: rig.provider.rejected.filter((error) => error.includes('bound')) };
}

async function checkProperty(events, assertOutcome) {
  let totalCheckpointCount = 0;
  const property = fc.asyncProperty(createStepsArbitrary(events), fc.constantFrom(...REPLICA_ENVS), async (...args) => {
    const outcome = await runSteps(...args);
    totalCheckpointCount += outcome.checkpointCount;
    assertOutcome?.(outcome);
  });
  const numRuns = 10;
  await fc.assert(property, { seed: 15, numRuns, endOnFailure: true });
  assert.ok(totalCheckpointCount >= numRuns, `only ${totalCheckpointCount} checkpoints`);
}

test('with a healthy store, the provider never rejects the thinking of any branch', () =>
  checkProperty(HEALTHY_EVENTS, ({ bindingErrors }) => assert.deepEqual(bindingErrors, [])));

test('with store faults, every branch goes on and every stub can be retrieved', () =>
  checkProperty([...HEALTHY_EVENTS, ...FAULT_EVENTS]));
