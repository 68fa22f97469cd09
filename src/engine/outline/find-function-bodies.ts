// Parses source with tree-sitter and finds the bodies of its functions.
import { readFileSync } from 'node:fs';
import { zstdDecompressSync } from 'node:zlib';
import { Language, type Node, Parser } from 'web-tree-sitter';
import { getDistPath } from '../../util/package-paths.ts';

const FUNCTION_NODE_TYPES = [
  ...['function_declaration', 'function_definition', 'function_expression', 'function_item', 'arrow_function'],
  ...['generator_function_declaration', 'generator_function', 'func_literal', 'constructor_declaration'],
  ...['method', 'singleton_method', 'method_declaration', 'method_definition'],
];
const DOCSTRING = /^[rRuU]?(?:"""|''')/;

/** The half-open range [`start`, `end`) of zero-based line indexes. */
export interface LineRange {
  start: number;
  end: number;
}

const readWasm = (name: string) => zstdDecompressSync(readFileSync(getDistPath('grammars', `${name}.wasm.zst`)));
const grammars = new Map<string, Promise<Language>>();
let parserInitialization: Promise<void> | undefined;

/** Returns the lines that contain only the body, excluding the signature, the docstring and the closing brace. */
function getBodyLineRange(functionNode: Node, body: Node): LineRange {
  const hasBraces = body.firstChild?.type === '{';
  const firstStatement = body.firstNamedChild;
  const signatureEnd =
    (hasBraces ? body.startPosition : body.previousSibling?.endPosition)?.row ?? functionNode.startPosition.row;
  const start =
    1 +
    (!hasBraces && firstStatement && DOCSTRING.test(firstStatement.text)
      ? firstStatement.endPosition.row
      : signatureEnd);
  const includesLastLine = body.type === 'body_statement' || (body.type === 'block' && !hasBraces);
  return { start, end: body.endPosition.row + Number(includesLastLine) };
}

/** Returns the outermost function bodies, and the number of characters that `grammar` failed to parse. */
export async function findFunctionBodies(
  text: string,
  grammar: string,
): Promise<{ bodies: LineRange[]; unparsedChars: number }> {
  parserInitialization ??= Parser.init({ wasmBinary: readWasm('parser') });
  await parserInitialization;
  const language = await grammars.getOrInsertComputed(grammar, () => Language.load(readWasm(grammar)));
  const parser = new Parser().setLanguage(language);
  const tree = parser.parse(text);
  try {
    const bodies: LineRange[] = [];
    for (const node of tree?.rootNode.descendantsOfType(FUNCTION_NODE_TYPES) ?? []) {
      // After a parse error, a body node may wrongly include the declarations that follow it.
      if (node.startPosition.row < (bodies.at(-1)?.end ?? 0) || node.hasError) continue;
      const body = node.childForFieldName('body');
      const range = body && getBodyLineRange(node, body);
      if (range && range.end > range.start) bodies.push(range);
    }
    const errors = tree?.rootNode.hasError ? tree.rootNode.descendantsOfType('ERROR') : [];
    const unparsedChars = errors.reduce(
      (sum, node) => sum + node.endIndex - node.startIndex,
      Number(tree?.rootNode.hasError),
    );
    return { bodies, unparsedChars };
  } finally {
    tree?.delete();
    parser.delete();
  }
}
