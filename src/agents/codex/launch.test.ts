import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createLaunchFixture } from '../launcher.fixture.ts';
import codex from './launch.ts';

test('with a team proxy, uses an existing Codex login, and keeps the token out of the command line', async () => {
  for (const [files, hasLogin] of [
    [{ '.codex/auth.json': '{}' }, true],
    [{}, false],
  ]) {
    const { args, env } = await createLaunchFixture(files, { token: 'the-team-token' }).launch(codex);
    assert.match(args.join(' '), new RegExp(`requires_openai_auth = ${hasLogin}`));
    assert.doesNotMatch(args.join(' '), /the-team-token/);
    assert.equal(env.CAVE_TOKEN, 'the-team-token');
  }
});
