// The settings whose savings `learn` compares.
import type { Settings } from '../../config/settings.ts';
import type { Scenario } from './simulate-scenario.ts';

const CONTEXT_LIMITS = [400_000, 200_000];

export interface Lever {
  name: string;
  /** The command that turns it on. Absent if it is on. */
  command?: string;
  /** The index of the lever that it adds to. */
  baseIndex?: number;
  checkpoints: Scenario['checkpoints'];
  contextLimit?: number;
}

/** `activeIndex` is the lever that matches `settings`, apart from the context limit. */
export function listLevers(settings: Settings): { levers: Lever[]; activeIndex: number } {
  const { checkpoints } = settings;
  const activeIndex = checkpoints === 'off' ? 0 : 1;
  const checkpointLever: Lever =
    checkpoints === 'off'
      ? { name: 'checkpoints', checkpoints: 'auto', command: 'caveman config set context.checkpoints auto' }
      : { name: 'checkpoints', checkpoints };
  const limitLevers = CONTEXT_LIMITS.map((contextLimit): Lever => {
    const name = `context.limit ${contextLimit / 1000}k`;
    const command = contextLimit === settings.contextLimit ? undefined : `caveman config set ${name}`;
    return { name, command, baseIndex: activeIndex, checkpoints, contextLimit };
  });
  return {
    levers: [{ name: 'compression', checkpoints: 'off' }, { ...checkpointLever, baseIndex: 0 }, ...limitLevers],
    activeIndex,
  };
}

/** The agent compacts `headroomTokens` below its context limit. */
export const toScenario = ({ checkpoints, contextLimit }: Lever, headroomTokens = 0): Scenario => ({
  checkpoints,
  compactionThreshold: contextLimit && contextLimit - headroomTokens,
});
