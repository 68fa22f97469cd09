import type { Agent } from '../agent.ts';

export default {
  title: 'OpenCode',
  installCommand: 'npm install -g opencode-ai',
  userAgentPattern: /^opencode\//i,
  shortResumeFlags: ['-c', '-s'],
  skills: { projectDirectory: '.agents' },
  loadLauncher: () => import('./launch.ts'),
  loadEnabler: () => import('./enable.ts'),
  loadInstaller: () => import('./install.ts'),
  loadHistoryReader: () => import('./history.ts'),
} satisfies Agent;
