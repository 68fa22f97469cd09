import type { Agent } from '../agent.ts';

export default {
  title: 'Gemini CLI',
  installCommand: 'npm install -g @google/gemini-cli',
  userAgentPattern: /^GeminiCLI/i,
  shortResumeFlags: ['-r'],
  skills: { projectDirectory: '.agents' },
  loadLauncher: () => import('./launch.ts'),
  loadEnabler: () => import('./enable.ts'),
  loadInstaller: () => import('./install.ts'),
  loadHistoryReader: () => import('./history.ts'),
} satisfies Agent;
