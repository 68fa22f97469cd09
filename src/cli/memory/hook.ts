import type { Command } from 'commander';
import { INSTALLABLE_AGENT_NAMES } from '../../agents/registry.ts';
import { HOOK_EVENTS } from '../../memory/capture/handle-hook.ts';
import { runHook } from '../../memory/capture/run-hook.ts';
import { formatAlternatives } from '../../util/format-alternatives.ts';

export default (hook: Command) =>
  hook
    .command('run')
    .description('record the JSON event from stdin and print the context to inject; always exits with status 0')
    .argument('<event>', HOOK_EVENTS.join(', '))
    .option('--agent <name>', formatAlternatives(INSTALLABLE_AGENT_NAMES))
    .action((event: string, { agent }: { agent?: string }) => runHook(agent ? [event, '--agent', agent] : [event]));
