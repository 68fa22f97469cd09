// The layering rule for src/. It covers static, type-only and dynamic imports and re-exports. Tests and fixtures are
// exempt.
import { globSync, readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix, sep } from 'node:path';
import { type Node, parseSync, Visitor } from 'oxc-parser';

/** Every directory of src/. A directory imports only from those that precede it. */
const LAYERS = [
  'types',
  'util',
  'engine',
  'pixel',
  'config',
  'http',
  'store',
  'pricing',
  'policy',
  'provider-api',
  'auth',
  'middleware',
  'team-client',
  'agents',
  'telemetry',
  'server',
  'reports',
  'mcp',
  'launcher',
  'always-on',
  'hooks',
  'memory',
  'browser',
  'skills',
  'dashboard',
  'maintenance',
  'cli',
  'bin',
];

const EXEMPT_FILE = /\.(?:test|fixture)\.ts$|(?:^|\/)fixtures\//;
const NODE_GLOBALS = new Set(['Buffer', 'process', 'require', 'setImmediate', '__dirname', '__filename']);

interface Import {
  /** A path relative to src/, or the specifier of a package or built-in module. */
  target: string;
  isRelative: boolean;
  isTypeOnly: boolean;
}

interface Module {
  imports: Import[];
  /** The Node built-in modules and globals that the module uses at run time. */
  nodeApis: string[];
}

/** A constraint on all modules that `entryPattern` files import, directly or transitively. */
interface ReachabilityRule {
  entryPattern: RegExp;
  includesTypeImports: boolean;
  /** Returns the violation's description, or a falsy value if the module is allowed. */
  checkModule(path: string, module: Module): string | false;
}

const getLayer = (path: string) => path.split('/')[0] ?? '';

const REACHABILITY_RULES: ReachabilityRule[] = [
  {
    entryPattern: /^engine\//,
    includesTypeImports: true,
    checkModule: (path) => !['engine', 'util'].includes(getLayer(path)) && 'engine/ may depend only on util/',
  },
  {
    entryPattern: /^provider-api\//,
    includesTypeImports: true,
    checkModule: (path) => getLayer(path) === 'store' && 'provider-api/ must not depend on store/',
  },
  {
    entryPattern: /^middleware\/(?:client\/|adapters\/|index\.ts$)/,
    includesTypeImports: false,
    checkModule: (_path, { nodeApis }) =>
      nodeApis.length > 0 && `the middleware client and adapters must not use Node-only APIs (${nodeApis.join(', ')})`,
  },
];

function parseModule(path: string, source: string): Module {
  const imports: Import[] = [];
  const nodeApis = new Set<string>();
  /** Identifiers that name a property or a type, and therefore do not read a global. */
  const nonReferences = new Set<Node>();
  const addImport = (node: Node | null, isTypeOnly: boolean) => {
    const specifier =
      node?.type === 'TemplateLiteral' ? node.quasis[0]?.value.cooked : node?.type === 'Literal' && node.value;
    if (typeof specifier !== 'string') return;
    const isRelative = specifier.startsWith('.');
    imports.push({
      target: isRelative ? posix.join(posix.dirname(path), specifier) : specifier,
      isRelative,
      isTypeOnly,
    });
    if (!isTypeOnly && isBuiltin(specifier)) nodeApis.add(specifier);
  };
  new Visitor({
    ImportDeclaration: (node) => addImport(node.source, node.importKind === 'type'),
    ExportNamedDeclaration: (node) => addImport(node.source, node.exportKind === 'type'),
    ExportAllDeclaration: (node) => addImport(node.source, node.exportKind === 'type'),
    ImportExpression: (node) => addImport(node.source, false),
    TSImportType: (node) => addImport(node.source, true),
    MemberExpression: (node) => void (node.computed || nonReferences.add(node.property)),
    Property: (node) => void (node.computed || node.shorthand || nonReferences.add(node.key)),
    TSPropertySignature: (node) => void nonReferences.add(node.key),
    TSTypeReference: (node) => void nonReferences.add(node.typeName),
    Identifier: (node) => void (NODE_GLOBALS.has(node.name) && !nonReferences.has(node) && nodeApis.add(node.name)),
  }).visit(parseSync(path, source).program);
  return { imports, nodeApis: [...nodeApis] };
}

function* findOrderViolations(modules: Map<string, Module>): Generator<string> {
  for (const [path, { imports }] of modules) {
    for (const { target } of imports.filter(({ isRelative }) => isRelative)) {
      const [layer, targetLayer] = [getLayer(path), getLayer(target)];
      if (targetLayer === '..' || EXEMPT_FILE.test(target))
        yield `${path} -> ${target}: source files must not import tests, fixtures or files outside src/`;
      else if (LAYERS.includes(layer) && LAYERS.indexOf(targetLayer) > LAYERS.indexOf(layer))
        yield `${path} -> ${target}: ${layer}/ precedes ${targetLayer}/ in LAYERS`;
    }
  }
}

function* findReachabilityViolations(modules: Map<string, Module>, rule: ReachabilityRule): Generator<string> {
  // Breadth-first search: iterating a Map also visits the entries that are added during the iteration.
  const importChains = new Map<string, string>();
  for (const path of modules.keys()) if (rule.entryPattern.test(path)) importChains.set(path, path);
  for (const [path, importChain] of importChains) {
    const module = modules.get(path);
    if (!module) continue;
    const violation = rule.checkModule(path, module);
    if (violation) {
      yield `${importChain}: ${violation}`;
      continue;
    }
    for (const { target, isTypeOnly } of module.imports)
      if (rule.includesTypeImports || !isTypeOnly) importChains.getOrInsert(target, `${importChain} -> ${target}`);
  }
}

function findCycles(modules: Map<string, Module>): string[] {
  const cycles: string[] = [];
  const visitedPaths = new Set<string>();
  const visitModule = (path: string, ancestors: string[]) => {
    if (ancestors.includes(path))
      cycles.push(`${[...ancestors.slice(ancestors.indexOf(path)), path].join(' -> ')}: import cycle`);
    if (visitedPaths.has(path)) return;
    visitedPaths.add(path);
    for (const { target } of modules.get(path)?.imports ?? []) visitModule(target, [...ancestors, path]);
  };
  for (const path of modules.keys()) visitModule(path, []);
  return cycles;
}

/** Returns one message per violation in `sourceDirectory`. Paths in the messages are relative to that directory. */
export function findLayerViolations(sourceDirectory: string): string[] {
  const paths = globSync('**/*.{ts,js}', { cwd: sourceDirectory })
    .map((path) => path.replaceAll(sep, '/'))
    .filter((path) => !EXEMPT_FILE.test(path))
    .sort();
  const modules = new Map(
    paths.map((path) => [path, parseModule(path, readFileSync(join(sourceDirectory, path), 'utf8'))]),
  );
  const unlistedEntries = readdirSync(sourceDirectory, { withFileTypes: true }).filter(
    (entry) => (entry.isDirectory() || modules.has(entry.name)) && !LAYERS.includes(entry.name),
  );
  return [
    ...new Set([
      ...unlistedEntries.map(({ name }) => `${name}: not a directory listed in LAYERS`),
      ...findOrderViolations(modules),
      ...REACHABILITY_RULES.flatMap((rule) => [...findReachabilityViolations(modules, rule)]),
      ...findCycles(modules),
    ]),
  ];
}

if (import.meta.main) {
  const violations = findLayerViolations('src');
  for (const violation of violations) console.error(violation);
  if (violations.length > 0) {
    console.error('Move the imported code to a layer that both files may import. See docs/architecture.md.');
    process.exitCode = 1;
  }
}
