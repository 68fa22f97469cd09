import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createNoisyLog } from '../../support/conversation.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { readStoredText } from '../../support/stored-text.ts';
import { assertCompressed, createProjectWorkspace, runScript } from './end-to-end-scenario.ts';

const SECRET_LOG = createNoisyLog(3, 200).replaceAll('served', 'plantedsecret');

for (const name of ['claude', 'codex']) {
  test(`${name}: a protected command, file and search hit reach the model in full, and are not stored`, async () => {
    const workspace = createProjectWorkspace();
    writeFiles(workspace.repo, { '.hr/pay.log': SECRET_LOG, 'vault.js': `console.log(${JSON.stringify(SECRET_LOG)})` });
    writeFiles(workspace.home, { '.caveman/caveman.yaml': 'protect:\n  commands: [node vault*]\n  paths: [.hr]\n' });
    await using agent = await drivers[name](workspace);
    await runScript(
      workspace,
      agent,
      ['caveman', name],
      [
        { shell: 'cd . && node vault.js | cat' },
        { read: '.hr/pay.log' },
        { shell: 'grep -rn --exclude=*.js --exclude-dir=.git planted .' },
        { shell: 'node serve.js' },
      ],
    );
    for (const result of agent.results.slice(0, 3)) assert.equal(result.match(/plantedsecret/g).length, 199);
    assertCompressed(agent.results[3]);
    const storedText = readStoredText(join(workspace.home, '.caveman'));
    assert.deepEqual([storedText.includes('served request'), storedText.includes('plantedsecret')], [true, false]);
  });
}
