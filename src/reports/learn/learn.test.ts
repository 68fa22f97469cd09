import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { addLineNumbers, createNoisyLog, createSourceFile } from '../../../test/support/conversation.ts';
import { createCleanEnv, runBin } from '../../../test/support/run-bin.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import {
  createClaudeSession,
  createHomeWithFiles,
  createReadCall,
  createShellCall,
  START_MS,
} from '../../agents/history/history.fixture.ts';
import { createStoreWithRequests } from '../requests.fixture.ts';

const runLearn = (home, ...args) => runBin('caveman', ['learn', ...args], { env: createCleanEnv(home) });

async function runLearnJson(home, ...args) {
  const { stdout, stderr, status } = await runLearn(home, '--json', ...args);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

const createHomeWithSessions = (...sessions) =>
  createHomeWithFiles(
    Object.fromEntries(sessions.map((lines, index) => [`.claude/projects/shop/${index}.jsonl`, lines])),
  );
const CALLS = [createShellCall('docker logs shop-hunter2', createNoisyLog(1, 300)), createShellCall('true', 'ok')];

describe('caveman learn', { concurrency: 2 }, () => {
  test('prices the saving, writes no files, and prints no content', async () => {
    const home = createHomeWithSessions(createClaudeSession(CALLS));
    const [report, { stdout }] = [await runLearnJson(home), await runLearn(home)];
    assert.deepEqual([report.sessions, report.requests, report.usage.outputTokens], [1, 3, 150]);
    assert.ok(report.billSavedPct > 30 && report.billSavedPct < 45, `${report.billSavedPct}`);
    assert.ok(Math.abs((100 * report.savedUsd) / report.billUsd - report.wholeBillSavedPct) < 0.1);
    assert.match(stdout, /would cut \d+\.\d% of the input bill.*docker logs/s);
    assert.doesNotMatch(stdout + JSON.stringify(report), /hunter2|payment|served/);
    assert.equal(existsSync(join(home, '.caveman')), false);
  });

  test('reports a negative saving as an added cost', async () => {
    assert.match(
      (await runLearn(createHomeWithSessions(createClaudeSession([createShellCall('true', 'ok')])))).stdout,
      /would add \d\.\d% to the input bill/,
    );
  });

  test('ranks cost categories, each with a fix', async () => {
    const cwd = createHomeWithFiles({ 'CLAUDE.md': 'Keep each function short.\n'.repeat(200) });
    const file = createReadCall('/shop/total.ts', addLineNumbers(createSourceFile()));
    const cacheMiss = { minute: 60, usage: { cache_read_input_tokens: 0, cache_creation_input_tokens: 30_000 } };
    const catalog = {
      type: 'api-request-shape',
      shape: { tools: [{ name: 'mcp__jira__find', description: createSourceFile() }] },
    };
    const lines = createClaudeSession([file, CALLS[0], file, createShellCall('true', 'ok', cacheMiss)], { cwd });
    const { sinks } = await runLearnJson(createHomeWithSessions([catalog, ...lines]));
    const categories = sinks.flatMap((category) => [category, ...(category.parts ?? [])]);
    assert.partialDeepStrictEqual(
      Object.fromEntries(categories.map(({ kind, top }) => [kind, top.map(({ name }) => name).sort()])),
      {
        tools: ['Bash', 'Read'],
        commands: ['docker logs', 'true'],
        rereads: ['/shop/total.ts'],
        arguments: ['call arguments'],
        output: ['call arguments', 'replies'],
        instructions: [join(cwd, 'CLAUDE.md')],
        catalogs: ['MCP server jira', 'claude: system prompt'],
        cacheMisses: ['a pause longer than the cache lifetime'],
      },
    );
    const shares = sinks.map(({ wholeBillPct }) => wholeBillPct);
    assert.deepEqual(
      shares,
      shares.toSorted((a, b) => b - a),
    );
    for (const name of ['billPct', 'wholeBillPct'])
      assert.equal(sinks.reduce((sum, category) => sum + category[name], 0).toFixed(1), '100.0');
    assert.ok(sinks.every(({ fix }) => fix));
    assert.match(sinks.flatMap(({ top }) => top).find(({ name }) => name === 'MCP server jira').fix, /Never called/);
  });

  test('counts a request once when a forked session repeats it', async () => {
    const lines = createClaudeSession(CALLS);
    assert.equal(
      (await runLearnJson(createHomeWithSessions(lines, [...lines, ...createClaudeSession([])]))).requests,
      4,
    );
  });

  test('--since filters by request time and --repo by working directory', async () => {
    const home = createHomeWithSessions(
      createClaudeSession(CALLS, { cwd: '/shop/api' }),
      createClaudeSession(CALLS, { cwd: '/shopping' }),
    );
    assert.equal((await runLearnJson(home, '--repo', '/shop')).requests, 3);
    const since = new Date(START_MS + 90_000).toLocaleString('sv');
    const filteredReport = await runLearnJson(home, '--since', since);
    assert.equal(filteredReport.requests, 2);
    assert.ok(filteredReport.savedTokens > 5000, 'earlier results are still carried');
    assert.match((await runLearn(home, '--since', 'soon')).stderr, /Invalid --since value "soon"/);
    assert.match((await runLearn(home, '--repo')).stdout, /No session in the history matches/);
  });

  test('estimates the usage of a history that has none, and reports modelledRequests', async () => {
    const lines = createClaudeSession(CALLS).map((line) => ({
      ...line,
      message: { ...line.message, usage: undefined },
    }));
    const { modelledRequests, usage, billSavedPct } = await runLearnJson(createHomeWithSessions(lines));
    assert.deepEqual([modelledRequests, usage.cacheWriteTokens], [3, 0]);
    assert.ok(billSavedPct > 30);
  });

  test('does not subtract the saving twice for a proxied session', async () => {
    const lines = createClaudeSession(CALLS, { id: 'wrapped' });
    const directReport = await runLearnJson(createHomeWithSessions(lines));
    const home = createHomeWithSessions();
    // The log arrives in the second request, and the proxy removed 1,300 of the model's tokens from it.
    const records = lines
      .filter(({ type }) => type === 'assistant')
      .map(({ message: { usage }, timestamp }, index) => {
        const [savedNewTokens, savedOldTokens] = [index === 1 ? 1000 : 0, index === 2 ? 1000 : 0];
        usage.cache_creation_input_tokens -= 1.3 * savedNewTokens;
        usage.cache_read_input_tokens -= 1.3 * savedOldTokens;
        const [cacheReadTokens, cacheWriteTokens] = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
        return { at: Date.parse(timestamp) - 5000, cacheReadTokens, cacheWriteTokens, savedNewTokens, savedOldTokens };
      });
    await using _ = await createStoreWithRequests(records, join(home, '.caveman'));
    const proxiedReport = await runLearnJson(createHomeWithFiles({ '.claude/projects/shop/0.jsonl': lines }, home));
    assert.equal(proxiedReport.proxiedRequests, 3);
    assert.equal(proxiedReport.billUsd, directReport.billUsd);
    assert.ok(Math.abs(proxiedReport.billSavedPct - directReport.billSavedPct) < 0.3);
  });

  test('shows what each setting would save, with the command that turns it on', async () => {
    const calls = Array.from({ length: 40 }, (_, index) => ({
      ...createReadCall(`/shop/part${index}.ts`, addLineNumbers(createSourceFile(`part${index}x`, 130))),
      minute: index < 24 ? index : index + 60,
      isCacheMiss: index === 24,
    }));
    const lines = createClaudeSession(calls);
    const home = createHomeWithFiles(
      { '.caveman/caveman.yaml': 'context: {checkpoints: off}' },
      createHomeWithSessions(lines),
    );
    const { levers, billSavedPct } = await runLearnJson(home);
    assert.deepEqual(
      levers.map(({ name, command }) => [name, command]),
      [
        ['compression', undefined],
        ['checkpoints', 'caveman config set context.checkpoints auto'],
        ['context.limit 400k', 'caveman config set context.limit 400k'],
        ['context.limit 200k', 'caveman config set context.limit 200k'],
      ],
    );
    const [compression, checkpoints, highLimit, lowLimit] = levers;
    assert.equal(billSavedPct, compression.billSavedPct);
    assert.ok(checkpoints.checkpoints > 0 && checkpoints.addedPct > 5, JSON.stringify(checkpoints));
    assert.deepEqual([highLimit.addedPct, highLimit.compactions, lowLimit.compactions], [0, 0, 1]);
    assert.ok(lowLimit.contextSavedPct > compression.contextSavedPct);
  });

  test('tells a subscriber of usage and context, and of no bill', async () => {
    const login = { '.claude.json': JSON.stringify({ oauthAccount: { accountUuid: 'made-up' } }) };
    const { stdout } = await runLearn(createHomeWithFiles(login, createHomeWithSessions(createClaudeSession(CALLS))));
    assert.match(stdout, /would cut \d+\.\d% of the input usage.*of the context/s);
    assert.doesNotMatch(stdout, /\$|\bbill\b/i);
  });

  test('continues after an unreadable history, and prints a hint when there is none', async () => {
    const home = createHomeWithFiles(
      { '.local/share/opencode/opencode.db': 'Not a database. '.repeat(99) },
      createHomeWithSessions([...createClaudeSession(CALLS), '{"ty']),
    );
    assert.match((await runLearn(home)).stdout, /would cut.*1 malformed line.*Could not read the history of opencode/s);
    assert.match((await runLearn(createTempDirectory())).stdout, /Found no history/);
  });
});
