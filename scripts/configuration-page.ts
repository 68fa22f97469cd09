// Generates docs/configuration.md from the declared settings. Run it after changing a setting; a test fails while the
// page is stale.
import { writeFileSync } from 'node:fs';
import { browserPixelSettings } from '../src/config/browser-pixel-settings.ts';
import { memorySettings } from '../src/config/memory-settings.ts';
import { middlewareSettings } from '../src/config/middleware-settings.ts';
import { providerSettings } from '../src/config/provider-settings.ts';
import { proxySettings } from '../src/config/proxy-settings.ts';
import { redactSettingValue } from '../src/config/redact-setting.ts';
import type { Setting, SettingsSchema } from '../src/config/setting.ts';
import { teamSettings } from '../src/config/team-settings.ts';
import { ALL_TRANSFORM_NAMES } from '../src/policy/transforms.ts';

export const PAGE_URL = new URL('../docs/configuration.md', import.meta.url);

const formatInlineCode = (text: string | undefined) => (text ? `\`${text}\`` : '');

function formatRow(setting: Setting): string {
  const value = redactSettingValue(setting, setting.default);
  const defaultText = Array.isArray(value) ? value.join(', ') : typeof value === 'object' ? '' : String(value);
  const names = [setting.secret ? '' : setting.key, setting.env].map(formatInlineCode).filter(Boolean).join('<br>');
  return `| ${names} | ${setting.secret ? '' : formatInlineCode(defaultText)} | ${setting.description.replaceAll('|', '\\|')} |`;
}

const formatTable = (schema: SettingsSchema) =>
  ['| Key and variable | Default | Meaning |', '|---|---|---|', ...Object.values(schema).map(formatRow)].join('\n');

export const renderConfigurationPage =
  (): string => `<!-- Made by scripts/configuration-page.ts. Edit src/config instead. -->

# Configuration

Nothing needs configuring to start. Settings are read once, at start-up: a variable wins over the file, and the file
over the default. The file is \`caveman.yaml\` in \`CAVEMAN_HOME\` (\`~/.caveman\`).

\`\`\`yaml
mode: compress
providers:
  anthropic:
    base_url: https://gateway.example.com
transforms:
  disabled: [toon]
\`\`\`

| Command | Does |
|---|---|
| \`caveman config get [KEY]\` | Prints the values in force, without secrets. |
| \`caveman config set KEY VALUE\` | Checks the value and changes the file, keeping its comments. |
| \`caveman config unset KEY\` | Takes it out of the file. |
| \`caveman config path\` | Prints where the file is. |

The file is UTF-8, and keys may have any letter case. An unknown key stops start-up and names the nearest valid one.
A secret has a variable and no key: one in the file stops start-up too. Lists in variables are comma-separated.

## Proxy

${formatTable(proxySettings)}

The transforms are ${ALL_TRANSFORM_NAMES.map(formatInlineCode).join(', ')}. Turning one off affects new results only.

## Providers

${formatTable(providerSettings)}

## Middleware

${formatTable(middlewareSettings)}

## Team

${formatTable(teamSettings)}

## Browser and pixel mode

${formatTable(browserPixelSettings)}

## Memory

These are in \`~/.cave/settings.json\`, and \`caveman memory config\` changes them.

${formatTable(memorySettings)}
`;

if (import.meta.main) writeFileSync(PAGE_URL, renderConfigurationPage());
