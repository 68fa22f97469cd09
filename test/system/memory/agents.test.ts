// Memory inside the real agents, as `caveman init` installs it. Only the model provider is mocked.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createAgentWorkspace } from '../../support/real-agents.ts';

/** The text matches no error pattern, so only the exit status identifies the failure. */
const ERROR_MESSAGE = 'The ledger schema is out of date';
const FILES = {
  'build.js': `if (!require('node:fs').existsSync('migrated')) { console.error('${ERROR_MESSAGE}'); process.exit(1); } console.log('built');`,
  '.env': 'REGION=unrecorded-region\n',
};

async function runAgent(workspace, name, agent, prompt, steps = []) {
  agent.turns.length = 0;
  agent.setScript(steps);
  const { status, stdout, stderr } = await workspace.run([name, ...agent.buildArgs(prompt)], agent.env);
  assert.equal(status, 0, stdout + stderr);
  return agent.turns.map((turn) => JSON.stringify(turn));
}

async function runInit(workspace, ...agents) {
  const { status, stderr } = await workspace.run(['caveman', 'init', ...agents]);
  assert.equal(status, 0, stderr);
}

const exportObservations = async (workspace) =>
  JSON.parse((await workspace.run(['cavemem', 'export', '--json'])).stdout).observations;

/** An agent does not wait for an optional MCP server, so the step repeats the search until the tool is available. */
const createSearchStep = (agent, query) =>
  function search(results) {
    if (/snippet/.test(results.at(-1))) return { shell: 'true' };
    if (results.length < 200) agent.steps.unshift(search);
    return { server: 'cavemem', tool: 'search', input: { query } };
  };

const BUILD_STEP = { shell: 'node build.js' };
const LESSON_STEPS = [BUILD_STEP, BUILD_STEP, { shell: 'touch migrated' }, BUILD_STEP];

test('observations from a Claude Code session are injected into a later Codex session', async () => {
  const workspace = createAgentWorkspace(FILES);
  await using claude = await drivers.claude(workspace);
  await using codex = await drivers.codex(workspace);
  await runInit(workspace, 'claude', 'codex');

  const prompt = 'The staging ledger listens on port 6543. <private>Ask for Operator Nine.</private> Now build.';
  await runAgent(workspace, 'claude', claude, prompt, [...LESSON_STEPS, { shell: 'cat .env' }, { say: 'Built.' }]);
  const observations = await exportObservations(workspace);
  assert.deepEqual(
    observations.map(({ kind }) => kind),
    ['user_prompt', ...Array(4).fill('tool_use'), 'lesson', 'assistant_reply'],
  );
  assert.doesNotMatch(JSON.stringify(observations), /Operator Nine|unrecorded-region/);

  const [firstTurn] = await runAgent(workspace, 'codex', codex, 'Which port does the staging ledger use?', [
    createSearchStep(codex, 'ledger schema'),
  ]);
  assert.match(firstTurn, /last session.*Task \(#1\): The staging ledger listens on port 6543.*Outcome \(#7\): Built/);
  assert.doesNotMatch(firstTurn, /touch migrated/);
  assert.match(codex.results.join(), /"snippet":.*ledger schema is out of date/);
});

for (const name of ['claude', 'codex', 'gemini', 'opencode']) {
  test(`${name} receives saved facts, records a lesson, has it injected on the same failure, and can call the tools`, async () => {
    const workspace = createAgentWorkspace(FILES);
    await using agent = await drivers[name](workspace);
    await runInit(workspace, name);
    await workspace.run(['cavemem', 'save', 'Deploys go through Spinnaker']);

    const search = createSearchStep(agent, 'spinnaker');
    const turns = await runAgent(workspace, name, agent, 'Build it', [
      search,
      ...LESSON_STEPS,
      { shell: 'rm migrated' },
      BUILD_STEP,
      { say: 'Stuck.' },
    ]);
    assert.match(turns[0], /Deploys go through Spinnaker/);
    assert.match(agent.results.join(), /"snippet":"Deploys go through Spinnaker"/);
    assert.doesNotMatch(turns.at(-2), /fix: /);
    assert.match(turns.at(-1), /fix: \w+: touch migrated/);
    const observations = await exportObservations(workspace);
    assert.deepEqual(
      observations
        .filter(({ kind }) => kind !== 'tool_use')
        .map(({ kind, agent, content }) => [kind, agent, content.split('\n')[0].replaceAll('"', '')]),
      [
        ['explicit', undefined, 'Deploys go through Spinnaker'],
        ['user_prompt', name, 'Build it'],
        ['lesson', name, 'context: Build it'],
        ['assistant_reply', name, 'Stuck.'],
      ],
    );
  });
}

for (const name of ['claude', 'codex', 'gemini', 'opencode']) {
  test(`backfill loads a ${name} session as the hooks record one, and does not duplicate a recorded session`, async () => {
    const workspace = createAgentWorkspace(FILES);
    await using agent = await drivers[name](workspace);
    const explanation = 'The build fails because the migration has not run.';
    const steps = [
      { shell: 'touch migrated', preamble: explanation },
      BUILD_STEP,
      { shell: 'cat .env' },
      { say: 'Built.' },
    ];
    await runAgent(workspace, name, agent, 'Build the ledger', steps);
    await runInit(workspace, name);
    await runAgent(workspace, name, agent, 'Build the ledger', steps);
    assert.equal(
      (await workspace.run(['cavemem', 'backfill'])).stdout,
      `Added 5 observations from 1 ${name} session; 5 there already.\n`,
    );
    assert.match((await workspace.run(['cavemem', 'backfill'])).stdout, /up to date/);
    const sessions = Map.groupBy(await exportObservations(workspace), ({ session_id }) => session_id);
    assert.equal(sessions.size, 2);
    for (const observations of sessions.values())
      assert.deepEqual(
        observations.map(({ kind, call, content }) => `${kind}: ${call ?? content.replaceAll('"', '')}`).sort(),
        [
          'assistant_reply: Built.',
          `explanation: ${explanation}`,
          'tool_use: node build.js',
          'tool_use: touch migrated',
          'user_prompt: Build the ledger',
        ],
      );
  });
}

for (const [name, command] of Object.entries({ claude: '/memory', codex: '$memory', gemini: '/cavemem' })) {
  test(`in ${name}, ${command} gives the model the command to run, and off applies to that session only`, async () => {
    const workspace = createAgentWorkspace();
    await using agent = await drivers[name](workspace);
    await runInit(workspace, name);
    const runInstructedCommand = (_, request) => ({
      shell: `${/run `([^`]+) SUBCOMMAND/.exec(JSON.stringify(request))?.[1]} off --session current`,
    });
    await runAgent(workspace, name, agent, `${command} off`, [runInstructedCommand, { shell: 'echo unrecorded' }]);
    assert.match(agent.results[0], /Memory is off for session/);
    assert.deepEqual(await exportObservations(workspace), []);
    assert.equal(JSON.parse((await workspace.run(['cavemem', 'status', '--json'])).stdout).paused, false);
  });
}
