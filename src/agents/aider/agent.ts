import type { Agent } from '../agent.ts';

export default {
  title: 'Aider',
  installCommand: 'pipx install aider-chat',
  userAgentPattern: /^aider\//i,
  loadLauncher: () => import('./launch.ts'),
} satisfies Agent;
