import { join } from 'node:path';
import { writeFiles } from '../../test/support/real-agents.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';

/**
 * Creates a home directory with `files`, whose `repo` is the working directory, and a `LaunchContext` stub that records
 * its calls.
 */
export function createLaunchFixture(files = {}, { token } = {}) {
  const home = createTempDirectory();
  writeFiles(home, { 'repo/.git/HEAD': '', ...files });
  const [connections, cleanupCallbacks] = [[], []];
  const context = {
    async connect(upstream, { userBaseUrl }) {
      connections.push([upstream, userBaseUrl]);
      return { url: `http://proxy/${upstream}`, token };
    },
    mcpServer: { command: 'node', args: ['mcp'], variableNames: [] },
    home: join(home, '.caveman'),
    createTempDirectory,
    defer: (callback) => cleanupCallbacks.push(callback),
  };
  return {
    home,
    connections,
    launch: (launcher, args = [], env = {}) =>
      launcher.launch(
        { args, env: { HOME: home, USERPROFILE: home, CAVEMAN_HOME: context.home, ...env }, cwd: join(home, 'repo') },
        context,
      ),
    endRun: () => cleanupCallbacks.splice(0).map((callback) => callback()),
  };
}
