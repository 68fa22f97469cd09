import assert from 'node:assert/strict';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { loadSettings } from '../../../src/config/settings.ts';
import { createApi } from '../../../src/dashboard/api.ts';
import { WORKING_DIRECTORY } from '../../../src/server/providers/annotate-session.ts';
import { openStore } from '../../../src/store/open-store.ts';
import { drivers } from '../../support/agent-drivers.ts';
import { createProjectWorkspace } from '../agents/end-to-end-scenario.ts';

const TASK = 'Why did the payment fail?';

describe("a real agent's session has its project and task, and its result has the command", { concurrency: 2 }, () => {
  for (const [name, startDriver] of Object.entries(drivers)) {
    test(name, async () => {
      const workspace = createProjectWorkspace();
      await using agent = await startDriver(workspace);
      agent.setScript([{ shell: 'node serve.js' }, { say: 'The ledger refused.' }]);
      const { status, stderr } = await workspace.run(['caveman', name, ...agent.buildArgs(TASK)], agent.env);
      assert.equal(status, 0, stderr);

      const settings = await loadSettings({ CAVEMAN_HOME: join(workspace.home, '.caveman') });
      await using store = await openStore(settings);
      const api = createApi(store, settings, new AbortController().signal);
      const [session] = (await api.sessions({ sort: 'Requests' })).sessions;
      assert.equal(session.project, realpathSync(workspace.repo));
      // OpenCode quotes a prompt that is given as an argument.
      assert.equal(session.task.replaceAll('"', ''), TASK);
      const { results } = await api.results({ session: session.name });
      assert.deepEqual(
        results.map(({ subject }) => subject),
        ['node serve.js'],
      );
      // Without a wrap, the project comes from the prompt.
      assert.ok(agent.mock.requests.some(({ body }) => WORKING_DIRECTORY.exec(String(body))?.[1] === session.project));
    });
  }
});
