import type { Agent } from '../agent.ts';

export default {
  title: 'Codex',
  installCommand: 'npm install -g @openai/codex',
  userAgentPattern: /^codex/i,
  skills: { projectDirectory: '.agents' },
  loadLauncher: () => import('./launch.ts'),
  loadEnabler: () => import('./enable.ts'),
  loadInstaller: () => import('./install.ts'),
  loadHistoryReader: () => import('./history.ts'),
} satisfies Agent;
