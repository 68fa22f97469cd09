import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sumNumbers } from '../../../src/reports/format-numbers.ts';
import { drivers } from '../../support/agent-drivers.ts';
import { createProjectWorkspace } from '../agents/end-to-end-scenario.ts';

const STEPS = [{ shell: 'node serve.js' }, { read: 'total.ts' }, { say: 'The ledger refused.' }];

const sumUsage = (usages) => ({
  inputTokens: sumNumbers(usages.map((usage) => usage.input ?? usage.input_tokens)),
  cacheReadTokens: sumNumbers(usages.map((usage) => usage.cached ?? usage.cache_read_input_tokens)),
  cacheWrite1hTokens: 0,
  cacheWriteTokens: sumNumbers(usages.map((usage) => usage.cache_creation_input_tokens ?? 0)),
  outputTokens: sumNumbers(usages.map((usage) => usage.output ?? usage.output_tokens)),
});

describe('learn and trial reports for a real agent', { concurrency: 2 }, () => {
  for (const [name, startDriver] of Object.entries(drivers)) {
    test(name, async () => {
      const workspace = createProjectWorkspace();
      await using agent = await startDriver(workspace);
      async function runCaveman(...args) {
        const { status, stdout, stderr } = await workspace.run(['caveman', ...args], agent.env);
        assert.equal(status, 0, stderr);
        return stdout;
      }
      // Without --title, OpenCode requests a title from the model and does not record that request.
      const buildArgs = (prompt, options) => [
        ...agent.buildArgs(prompt, options),
        ...(name === 'opencode' ? ['--title=Test'] : []),
      ];

      agent.setScript(STEPS);
      await runCaveman('trial', '--', name, ...buildArgs('Why did the payment fail?'));
      assert.doesNotMatch(agent.results.join(), /\[caveman/);
      const learnReport = JSON.parse(await runCaveman('learn', '--json', '--repo'));
      const trial = JSON.parse(await runCaveman('trial', 'report', '--json'));
      assert.deepEqual(learnReport.usage, sumUsage(agent.mock.usages));
      assert.deepEqual(trial.usage, learnReport.usage);
      assert.partialDeepStrictEqual(learnReport, {
        requests: 3,
        proxiedRequests: 0,
        skippedLines: { torn: 0, unknown: 0 },
      });
      assert.equal(learnReport.reasons.shortened, 1);
      assert.ok(learnReport.billSavedPct > 10);
      assert.ok(
        Math.abs(learnReport.billSavedPct - trial.billSavedPct) < 1,
        `${learnReport.billSavedPct} ${trial.billSavedPct}`,
      );
      const [commands] = learnReport.sinks.find(({ kind }) => kind === 'tools').parts;
      assert.partialDeepStrictEqual(commands, { kind: 'commands', top: [{ name: 'node' }] });

      agent.setScript([{ shell: 'node serve.js again' }]);
      await runCaveman(name, ...buildArgs('Try once more.', { resume: true }));
      const resumed = JSON.parse(await runCaveman('learn', '--json'));
      assert.deepEqual(resumed.usage, sumUsage(agent.mock.usages));
      assert.deepEqual([resumed.sessions, resumed.requests, resumed.proxiedRequests], [1, 5, 2]);
    });
  }
});
