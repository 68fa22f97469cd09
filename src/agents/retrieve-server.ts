import { getDistPath } from '../util/package-paths.ts';

export const MCP_SERVER_NAME = 'caveman';

/**
 * Returns the Node arguments that start caveman's MCP server. `home` is an argument because some agents do not forward
 * environment variables.
 */
export const getRetrieveServerArgs = (home: string): string[] => [
  getDistPath('caveman.js'),
  'mcp',
  '--only-retrieve',
  '--home',
  home,
];
