import type { Command } from 'commander';
import { getCavemanHome, getSettingsPath } from '../../config/caveman-home.ts';
import { findSetting } from '../../config/resolve-settings.ts';
import { loadSettings, settingsSchema } from '../../config/settings.ts';
import { UserError } from '../../util/user-error.ts';
import { addConfigCommands } from '../add-config-commands.ts';

const getPath = () => getSettingsPath(getCavemanHome());

function findNonMemorySetting(key: string) {
  if (/^memory\./i.test(key)) throw new UserError('Memory settings have a separate command: caveman memory config');
  return findSetting(settingsSchema, key);
}

async function saveSetting(key: string, value: string | undefined): Promise<void> {
  const [, definition] = findNonMemorySetting(key);
  if (definition === settingsSchema.disabledTransforms && value) {
    (await import('../../policy/transforms.ts')).validateTransformNames(settingsSchema.disabledTransforms.parse(value));
  }
  const { writeSetting } = await import('../../config/write-setting.ts');
  await writeSetting(getPath(), key, value);
}

export default (command: Command) =>
  addConfigCommands(command, {
    schema: settingsSchema,
    commandName: 'caveman config',
    exampleKeys: 'mode or providers.anthropic.base_url',
    savedNote: 'Restart any running proxy to apply it. If you use `caveman enable`, run it again.',
    getPath,
    loadSettings,
    findSetting: findNonMemorySetting,
    writeSetting: saveSetting,
  });
