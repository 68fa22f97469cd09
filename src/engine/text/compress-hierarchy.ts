// Lossy compression of nested text: YAML, XML, INI, trees and accessibility snapshots. A small block is selected or
// omitted as one chunk, and is always rendered with its ancestor lines.

import type { RenderContext } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { renderChunks } from '../render/render-chunks.ts';
import { addCell, type Chunk, type Column, type Severity, WARNING } from '../select/chunk.ts';
import { profileColumns } from '../select/profile-columns.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { classifySeverities } from '../select/severity.ts';
import { getLinePrefix } from '../source-text.ts';
import { truncateLine } from './truncate-line.ts';

const MAX_BLOCK_CHARS = 240;
const MAX_LINE_CHARS = 500;
const MAX_DEPTH = 40;
const MAX_LABELS = 4;
const LABEL_KEY = /^[\s-]*["<]?(?:kind|name|metadata|id|image|title|key|path|artifactId|version)\b/;
const SETTING = /([\w.-]{1,40})"?(?:: +| ?= ?|>)["']?([-\w.%:+]{1,30})["']?(?=[\s,<>/]|$)/g;
/** Masks values, so that blocks with the same keys share a template. */
const VALUE = /(?<=[\w"]: |= ).+|"[^"\n]*"|(?<=>)[^<\n]+|\d+/g;
/** Settings that a security review looks for. */
const RISKY_SETTING = compilePatternTable(
  [
    { producer: 'container images', pattern: /:latest\b/, example: 'image: nginx:latest' },
    { producer: 'firewall rules', pattern: /0\.0\.0\.0\/0/, example: 'cidr: 0.0.0.0/0' },
    { producer: 'Kubernetes volumes', pattern: /hostPath/, example: 'hostPath:' },
    {
      producer: 'Kubernetes pods',
      pattern: /(?:privileged|host(?:Network|PID))["']? ?[:=] ?["']?true/,
      example: 'privileged: true',
    },
    {
      producer: 'unsafe modes',
      pattern: /(?:insecure\w*|skip\w*|debug)["']? ?[:=] ?["']?true/,
      example: 'debug = true',
    },
    { producer: 'TLS clients', pattern: /(?:verify|ssl|tls)\w*["']? ?[:=] ?["']?false/, example: 'sslVerify = false' },
    {
      producer: 'inline credentials',
      pattern: /(?:password|secret|token)["']? ?[:=] ?["']?\w{6}/,
      example: 'password: example',
    },
  ],
  { flags: 'i' },
);
const KEY = /[\w.-]+/;

/** One line of the hierarchy. A node with no `depth`, such as a comment, belongs to the next node. */
export interface HierarchyNode {
  text: string;
  depth?: number;
  /** The index of the source line that contains the node. */
  lineIndex: number;
}

function splitIntoBlocks(nodes: HierarchyNode[]): Chunk[] {
  const cumulativeSizes = [0];
  for (const { text } of nodes) cumulativeSizes.push((cumulativeSizes.at(-1) as number) + text.trimStart().length);
  const chunks: Chunk[] = [];
  const ancestors: { depth: number; index: number }[] = [];
  for (let start = 0, end = 0; start < nodes.length; start = end) {
    let headIndex = start;
    while (
      headIndex < nodes.length - 1 &&
      nodes[headIndex]?.depth === undefined &&
      (cumulativeSizes[headIndex] as number) - (cumulativeSizes[start] as number) < MAX_BLOCK_CHARS * 2
    )
      headIndex++;
    const depth = Math.min(nodes[headIndex]?.depth ?? MAX_DEPTH, MAX_DEPTH);
    end = headIndex + 1;
    let fitsInBlock = true;
    for (
      let index = end;
      fitsInBlock && index < nodes.length && (nodes[index]?.depth ?? Number.POSITIVE_INFINITY) > depth;
      index++
    ) {
      if (nodes[index]?.depth !== undefined) end = index + 1;
      fitsInBlock =
        (cumulativeSizes[end] as number) - (cumulativeSizes[headIndex] as number) <= MAX_BLOCK_CHARS &&
        index - headIndex < MAX_BLOCK_CHARS;
    }
    if (!fitsInBlock) end = headIndex + 1;
    while (ancestors.length > 0 && (ancestors.at(-1)?.depth as number) >= depth) ancestors.pop();
    const parentIndex = ancestors.at(-1)?.index;
    const text = nodes
      .slice(start, end)
      .map((node) => node.text)
      .join('\n');
    if (parentIndex !== undefined && LABEL_KEY.test(nodes[headIndex]?.text ?? '')) {
      const parentChunk = chunks[parentIndex] as Chunk;
      parentChunk.labelIndexes ??= [];
      if (parentChunk.labelIndexes.length < MAX_LABELS) parentChunk.labelIndexes.push(chunks.length);
    }
    const parentKey = KEY.exec(chunks[parentIndex ?? -1]?.text ?? '')?.[0];
    if (!fitsInBlock) ancestors.push({ depth, index: chunks.length });
    chunks.push({
      text,
      start,
      end,
      parentIndex,
      template: fitsInBlock ? `${parentKey}${text.replace(VALUE, '')}` : undefined,
    });
  }
  return chunks;
}

/** Returns one column per setting, named by its parent key and its own key. */
function extractSettingColumns(nodes: HierarchyNode[], chunks: Chunk[]): Iterable<Column> {
  const columns = new Map<string, Column>();
  const ancestors: HierarchyNode[] = [];
  for (const [index, { start, end }] of chunks.entries()) {
    for (const node of nodes.slice(start, end)) {
      if (node.depth === undefined) continue;
      while (ancestors.length > 0 && (ancestors.at(-1)?.depth as number) >= node.depth) ancestors.pop();
      const parentKey = KEY.exec(ancestors.at(-1)?.text ?? '')?.[0] ?? '';
      const linePrefix = getLinePrefix(node.text);
      SETTING.lastIndex = 0;
      for (let match = SETTING.exec(linePrefix); match; match = SETTING.exec(linePrefix))
        addCell(columns, `${parentKey}.${match[1]}`, index, match[2] as string);
      ancestors.push(node);
    }
  }
  return columns.values();
}

export function compressHierarchy(
  originalNodes: HierarchyNode[],
  isProtected: (lineIndex: number) => unknown,
  context: RenderContext,
  budget: number,
): string {
  const truncateNode = (node: HierarchyNode, nodeContext: RenderContext) =>
    isProtected(node.lineIndex) ? node.text : truncateLine(node.text, MAX_LINE_CHARS, nodeContext);
  const baseContext = context.withoutQuery();
  const nodes = originalNodes.map((node) => ({ ...node, text: truncateNode(node, baseContext) }));
  const chunks = splitIntoBlocks(nodes);
  const profiles = profileColumns(extractSettingColumns(nodes, chunks));
  const severities = classifySeverities(nodes.map(({ text, depth }) => (depth === undefined ? '' : text)));
  const isPartial = nodes.some(
    ({ lineIndex }, index) => nodes[index + 1]?.lineIndex === lineIndex && nodes[index + 3]?.lineIndex === lineIndex,
  );
  for (const chunk of chunks) {
    const chunkNodes = originalNodes.slice(chunk.start, chunk.end);
    if (chunkNodes.some(({ text }) => text.length > MAX_LINE_CHARS))
      chunk.renderForQuery = () => chunkNodes.map((node) => truncateNode(node, context)).join('\n');
    chunk.isPinned = chunkNodes.some(({ lineIndex, text }) => isProtected(lineIndex) && text.trim());
    chunk.severity = Math.max(
      ...severities.slice(chunk.start, chunk.end),
      RISKY_SETTING.test(chunk.text) ? WARNING : 0,
    ) as Severity;
    if (chunk.severity && chunk.template !== undefined) chunk.template = chunk.text;
    [chunk.start, chunk.end, chunk.isPartial] = [
      nodes[chunk.start]?.lineIndex ?? 0,
      (nodes[chunk.end - 1]?.lineIndex ?? 0) + 1,
      isPartial,
    ];
  }
  const selection = selectChunks(chunks, {
    budget,
    parsedQuery: context.parsedQuery,
    profiles,
    neighborDecay: 0.3,
    failureContextSize: 1,
    smallGroupSize: chunks.length,
    maxPerTemplate: 40,
    fillRatio: 0.5,
  });
  return renderChunks(chunks, selection, context).join('\n');
}
