import { createToggleCommand } from './toggle-command.ts';

export default createToggleCommand('on');
