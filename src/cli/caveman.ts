import { withTelemetry } from '../telemetry/telemetry.ts';
import { agentCommands } from './agents/commands.ts';
import { coreCommands } from './core/commands.ts';
import { extrasCommands } from './extras/commands.ts';
import { memoryCommands } from './memory/commands.ts';
import { reportCommands } from './reports/commands.ts';
import { runProgram } from './run-program.ts';
import { teamCommands } from './team/commands.ts';

await runProgram({
  name: 'caveman',
  summary: 'Cuts what AI agents pay for tool output. Start with: caveman claude',
  wrapExecution: withTelemetry,
  groups: {
    Agents: agentCommands,
    'Proxy and originals': coreCommands,
    Savings: reportCommands,
    Memory: memoryCommands,
    Team: teamCommands,
    More: extrasCommands,
  },
});
