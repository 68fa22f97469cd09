import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { test } from 'node:test';
import { waitUntil } from '../../test/support/team.ts';

import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { loadPrices } from '../pricing/prices.ts';
import { formatPercent, formatUsd } from '../reports/format-numbers.ts';
import { priceRequest, TotalsAccumulator } from '../reports/totals.ts';
import { trackSessionSavings } from '../reports/track-session-savings.ts';
import { formatStatusLine } from './format-status-line.ts';

const createRequest = (fields) => ({
  ...{
    at: Date.now(),
    session: 'one',
    agent: 'claude',
    provider: 'anthropic',
    model: 'claude-sonnet-4-5',
    mode: 'compress',
    status: 200,
  },
  ...{ inputTokens: 10, cacheWriteTokens: 9000, cacheReadTokens: 50_000, outputTokens: 100 },
  ...{ savedNewTokens: 0, savedOldTokens: 0, retrieveCallTokens: 0, onlyRetrieves: false, reasons: {}, retrieved: {} },
  ...fields,
});

test("prints the context, and the same saving as the session's totals across a restart of the proxy", async () => {
  const settings = await loadSettings({ CAVEMAN_HOME: createTempDirectory() });
  const usage = {
    input_tokens: 10,
    cache_creation_input_tokens: 9000,
    cache_read_input_tokens: 75_000,
    output_tokens: 5000,
  };
  const input = JSON.stringify({
    session_id: 'one',
    context_window: { context_window_size: 1e6, current_usage: usage },
  });
  const [accumulator, prices] = [new TotalsAccumulator(), await loadPrices(settings)];
  for (const request of [{ savedNewTokens: 20_000 }, { onlyRetrieves: true, savedNewTokens: -3000 }].map(
    createRequest,
  )) {
    const events = new EventEmitter();
    trackSessionSavings({ settings, events });
    const previousLine = formatStatusLine(input, settings.home);
    events.emit('request', createRequest({ session: 'other', savedNewTokens: 5 }));
    events.emit('request', request);
    await waitUntil(() => formatStatusLine(input, settings.home) !== previousLine);
    accumulator.add(priceRequest(request, prices));
  }
  const { billPct, usd } = accumulator.totals.estimated.saved;
  assert.equal(
    formatStatusLine(input, settings.home),
    `context 84k of 1M (8%) · caveman saved ${formatPercent(billPct)} of input, ${formatUsd(usd)} (estimated)`,
  );
});

test('prints a line for a new session, an unsafe id and invalid input', () => {
  const home = createTempDirectory();
  for (const input of [
    '\uFEFF{"session_id":"new","context_window":{"current_usage":null}}\r\n',
    '{"session_id":"../x"}',
  ])
    assert.equal(formatStatusLine(input, home), 'caveman has seen no request');
  assert.match(formatStatusLine('', home), /stdin is not Claude Code's status line JSON/);
});
