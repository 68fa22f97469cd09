import type { Agent } from '../agent.ts';
import { getClaudeConfigDirectory } from './paths.ts';

export default {
  title: 'Claude Code',
  installCommand: 'npm install -g @anthropic-ai/claude-code',
  userAgentPattern: /^claude-(?:cli|code)\//,
  shortResumeFlags: ['-c', '-r'],
  skills: { projectDirectory: '.claude', getUserDirectory: getClaudeConfigDirectory },
  loadLauncher: () => import('./launch.ts'),
  loadEnabler: () => import('./enable.ts'),
  loadInstaller: () => import('./install.ts'),
  loadHistoryReader: () => import('./history.ts'),
} satisfies Agent;
