// Drives each real agent with one script format, independent of its provider API.
//
// const workspace = createAgentWorkspace(files);
// await using agent = await drivers.claude(workspace);
// agent.setScript([{ shell: 'ls' }, (results) => ({ retrieve: findHandle(results.at(-1)) })]);
// await workspace.run(['caveman', 'claude', ...agent.buildArgs('List the files')], agent.env);
//
// A step is {shell}, {read}, {edit, from, to}, {retrieve}, {server, tool, input} or {say}, or a function that maps the
// tool results so far to a step. After the last step, the model replies "Done.". With agent.env, an unwrapped agent
// connects directly to the mock. agent.results holds the text of each tool result as the provider received it,
// agent.turns each request that declares tools, and agent.mock the mock provider. A step's `preamble` is text that the
// model writes before the call.
import { join } from 'node:path';
import { createCallId } from './conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from './mock-anthropic.ts';
import { getGeminiToolResults, startMockGemini } from './mock-gemini.ts';
import { getOpenAiToolResults, startMockOpenAi } from './mock-openai.ts';
import { writeFiles } from './real-agents.ts';

function createScriptRunner() {
  const state = { steps: [], results: [], turns: [] };
  return Object.assign(state, {
    setScript: (steps) => state.steps.splice(0, Infinity, ...steps),
    /** Records `request` and `results`, and returns the step that answers the request. */
    async getNextStep(request, results) {
      state.turns.push(request);
      state.results.splice(0, Infinity, ...results);
      const nextStep = state.steps.shift() ?? { say: 'Done.' };
      const step = typeof nextStep === 'function' ? await nextStep(state.results, request) : nextStep;
      return step.retrieve ? { server: 'caveman', tool: 'caveman_retrieve', input: { handle: step.retrieve } } : step;
    },
  });
}

/** `toToolCall` maps a step to `[toolName, input, extraCallFields]` for the agent's own tools. */
async function startDriver(startMock, getToolResults, toToolCall) {
  const driver = createScriptRunner();
  const mock = await startMock(async (request) => {
    const hasTools = request.tools?.length || request.input?.some((item) => item.type === 'additional_tools');
    if (!hasTools) return [{ type: 'text', text: 'A title' }];
    const step = await driver.getNextStep(request, getToolResults(request).values());
    if (step.say) return [{ type: 'text', text: step.say }];
    const [name, input, fields] = toToolCall(step);
    const preamble = step.preamble ? [{ type: 'text', text: step.preamble }] : [];
    return [...preamble, { type: 'tool_use', id: createCallId(), name, input, ...fields }];
  });
  // The mock rejects CONNECT, so no other request from the agent leaves this machine.
  mock.server.on('connect', (_, socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  const offlineEnv = { HTTPS_PROXY: mock.url, NO_PROXY: '127.0.0.1' };
  return Object.assign(driver, { mock, offlineEnv, [Symbol.asyncDispose]: mock.close });
}

async function startClaudeDriver({ repo }, mockOptions) {
  const startMock = (script) => startMockAnthropic(script, mockOptions);
  const driver = await startDriver(startMock, getAnthropicToolResults, (step) => {
    if (step.shell) return ['Bash', { command: step.shell }];
    if (step.read) return ['Read', { file_path: join(repo, step.read) }];
    if (step.edit) return ['Edit', { file_path: join(repo, step.edit), old_string: step.from, new_string: step.to }];
    return [`mcp__${step.server}__${step.tool}`, step.input];
  });
  return Object.assign(driver, {
    env: {
      ...driver.offlineEnv,
      ANTHROPIC_BASE_URL: driver.mock.url,
      ANTHROPIC_API_KEY: 'sk-ant-made-up',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
    buildArgs: (prompt, { resume } = {}) => [
      ...['-p', prompt, '--permission-mode', 'acceptEdits', '--allowedTools=Bash'],
      ...(resume ? ['--continue'] : []),
    ],
  });
}

/**
 * In code mode, the script chooses what to print. With `escaped`, it prints the full result as JSON, which puts the log
 * on one line.
 */
async function startCodexDriver({ home }, { escaped = false, ...mockOptions } = {}) {
  const createExecCall = (cmd) => {
    const call = `await tools.exec_command(${JSON.stringify({ cmd, login: false })})`;
    return ['exec', escaped ? `text(${call})` : `text((${call}).output)`];
  };
  const startMock = (script) => startMockOpenAi(script, mockOptions);
  const driver = await startDriver(startMock, getOpenAiToolResults, (step) => {
    if (step.shell) return createExecCall(step.shell);
    if (step.read) return createExecCall(`cat ${step.read}`);
    if (step.edit) return createExecCall(`sed -i 's/${step.from.replace(/[.*]/g, '\\$&')}/${step.to}/' ${step.edit}`);
    return [step.tool, step.input, { namespace: `mcp__${step.server}` }];
  });
  writeFiles(home, {
    '.codex/config.toml': '[analytics]\nenabled = false\n\n[features]\nplugins = false\napps = false\n',
  });
  return Object.assign(driver, {
    env: { ...driver.offlineEnv, CODEX_API_KEY: 'sk-made-up' },
    buildArgs: (prompt, { resume } = {}) => [
      ...['exec', '-c', `openai_base_url=${driver.mock.url}/v1`, '--sandbox', 'danger-full-access'],
      ...(resume ? ['resume', '--last', prompt] : [prompt]),
    ],
  });
}

async function startGeminiDriver({ home, repo }) {
  const driver = await startDriver(startMockGemini, getGeminiToolResults, (step) => {
    if (step.shell) return ['run_shell_command', { command: step.shell }];
    if (step.read) return ['read_file', { file_path: join(repo, step.read) }];
    if (step.edit) {
      return [
        'replace',
        { file_path: join(repo, step.edit), instruction: 'Edit', old_string: step.from, new_string: step.to },
      ];
    }
    return [`mcp_${step.server}_${step.tool}`, step.input];
  });
  const settings = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false },
  };
  writeFiles(home, { '.gemini/settings.json': settings, '.gemini/trustedFolders.json': { [repo]: 'TRUST_FOLDER' } });
  return Object.assign(driver, {
    env: { ...driver.offlineEnv, GOOGLE_GEMINI_BASE_URL: driver.mock.url, GEMINI_API_KEY: 'AIzaMadeUp' },
    buildArgs: (prompt, { resume } = {}) => [
      '-m',
      'gemini-2.5-flash',
      '-y',
      '-p',
      prompt,
      ...(resume ? ['-r', 'latest'] : []),
    ],
  });
}

async function startOpenCodeDriver({ home, repo }) {
  const driver = await startDriver(startMockAnthropic, getAnthropicToolResults, (step) => {
    if (step.shell) return ['bash', { command: step.shell, description: 'Runs it' }];
    if (step.read) return ['read', { filePath: join(repo, step.read) }];
    if (step.edit) return ['edit', { filePath: join(repo, step.edit), oldString: step.from, newString: step.to }];
    return [`${step.server}_${step.tool}`, step.input];
  });
  const anthropic = { options: { baseURL: `${driver.mock.url}/v1` } };
  writeFiles(home, {
    '.config/opencode/opencode.json': { $schema: 'https://opencode.ai/config.json', provider: { anthropic } },
  });
  return Object.assign(driver, {
    env: {
      ...driver.offlineEnv,
      ANTHROPIC_API_KEY: 'sk-ant-made-up',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      // OpenCode installs a package at startup. The mock's 404 makes that install fail immediately.
      npm_config_registry: driver.mock.url,
    },
    buildArgs: (prompt, { resume } = {}) => [
      'run',
      '-m',
      'anthropic/claude-sonnet-5-5',
      ...(resume ? ['--continue'] : []),
      prompt,
    ],
  });
}

/** Start a driver before installing anything into the workspace, because it overwrites the agent's settings. */
export const drivers = {
  claude: startClaudeDriver,
  codex: startCodexDriver,
  gemini: startGeminiDriver,
  opencode: startOpenCodeDriver,
};
