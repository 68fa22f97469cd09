import type { Command } from 'commander';
import { getHomeDirectory } from '../../agents/directories.ts';
import { memorySettings } from '../../config/memory-settings.ts';
import { changeSetting, findMemorySetting } from '../../memory/change-setting.ts';
import { getMemorySettingsPath, loadMemorySettings } from '../../memory/load-memory-settings.ts';
import { addConfigCommands } from '../add-config-commands.ts';

export default (command: Command) => {
  const home = getHomeDirectory(process.env);
  addConfigCommands(command, {
    schema: memorySettings,
    commandName: 'cavemem config',
    exampleKeys: 'alpha or memory.maxInjectTokens',
    getPath: () => getMemorySettingsPath(home),
    loadSettings: loadMemorySettings,
    findSetting: findMemorySetting,
    writeSetting: (key, value) => changeSetting(home, key, value),
  });
};
