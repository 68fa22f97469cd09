import { defineSetting, parseList, type SettingValues } from './setting.ts';

/** In a string, a comma separates globs unless it is inside braces. */
function parseGlobList(raw: unknown): string[] {
  const globs = parseList(typeof raw === 'string' ? raw.split(/\n|,(?![^{}]*\})/) : raw);
  if (globs.some((glob) => /[{}]/.test(glob.replaceAll(/\{[^{}]*\}/g, ''))))
    throw new Error('expected globs whose braces are balanced and not nested');
  return globs;
}

export const protectSettings = {
  protectedTools: defineSetting({
    key: 'protect.tools',
    env: 'CAVEMAN_PROTECT_TOOLS',
    description: 'Globs of tool names whose results are never changed, evicted or stored.',
    default: [] as string[],
    parse: parseGlobList,
  }),
  protectedCommands: defineSetting({
    key: 'protect.commands',
    env: 'CAVEMAN_PROTECT_COMMANDS',
    description: 'Globs of shell commands whose results are never changed, evicted or stored.',
    default: [] as string[],
    parse: parseGlobList,
  }),
  protectedPaths: defineSetting({
    key: 'protect.paths',
    env: 'CAVEMAN_PROTECT_PATHS',
    description: 'Globs of files and directories whose results are never changed, evicted or stored.',
    default: [] as string[],
    parse: parseGlobList,
  }),
};

export type ProtectRules = SettingValues<typeof protectSettings>;

/** Returns each glob after its setting's key, as in `protect.paths: *.pem`. */
export const listProtectRules = (rules: ProtectRules): string[] =>
  Object.entries(protectSettings).flatMap(([name, { key }]) =>
    rules[name as keyof ProtectRules].map((glob) => `${key}: ${glob}`),
  );

/** Returns the entries of `listProtectRules(rules)` that are not in `enforcedRules`, which another process reported. */
export const findUnenforcedRules = (rules: ProtectRules, enforcedRules: string[] = []): string[] =>
  listProtectRules(rules).filter((rule) => !enforcedRules.includes(rule));
