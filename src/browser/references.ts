// A reference such as `button3` identifies one element for as long as that element keeps its role and name. It passes
// to a new element only if that replaces it with the same content, so a stale reference fails instead of acting on
// something else.
import { hash } from 'node:crypto';
import { UserError } from '../util/user-error.ts';
import { type AriaChild, type AriaNode, getChildren, getPlainText, hasControlRole } from './aria-node.ts';

export interface Target {
  ref: string;
  node: AriaNode;
  /** The absolute URL of a link. */
  href?: string;
  /** The element's identity across snapshots. */
  key: string;
  /** Equal for an element and its re-rendered copy: the same document, control and record text. */
  contentKey?: string;
}

export interface References {
  /** The interactive elements of the latest snapshot. */
  targets: Map<AriaNode, Target>;
  /** The number of references assigned so far, by kind. */
  counts: Map<string, number>;
}

export const createEmptyReferences = (): References => ({ targets: new Map(), counts: new Map() });

const RECORD_ROLE = /^(row|listitem|article)$/;

interface TargetContext {
  scope: string;
  baseUrl: string;
  documentId: string;
  /** A hash of the text of the nearest enclosing record, which tells what a control acts on. */
  recordHash?: string;
}

function findTargets(children: AriaChild[], parentContext: TargetContext, targets: Target[]): Target[] {
  for (const node of children) {
    if (typeof node === 'string') continue;
    const context = RECORD_ROLE.test(node.role)
      ? { ...parentContext, recordHash: hash('sha256', getPlainText(getChildren(node))) }
      : parentContext;
    const { scope, baseUrl, documentId, recordHash } = context;
    if (node.ref && (hasControlRole(node) || node.cursor)) {
      const href = node.url === undefined ? undefined : URL.parse(node.url, baseUrl)?.href;
      const identity = `${scope} ${node.role} ${node.name}`;
      const contentKey = recordHash && `${documentId} ${identity} ${href} ${recordHash}`;
      targets.push({ ref: '', node, href, key: `${identity} ${node.ref}`, contentKey });
    }
    // Playwright restarts a frame's element numbering when it navigates, so the frame's URL is part of the scope.
    const childContext = node.baseURI ? { scope: scope + node.baseURI, baseUrl: node.baseURI, documentId } : context;
    findTargets(node.children ?? [], childContext, targets);
  }
  return targets;
}

const getLinkKey = ({ node, href }: Target) => (href?.startsWith('http') ? `${href} ${node.name}` : undefined);

/**
 * Assigns references to the interactive elements of `tree`. `scope` identifies the tab, `baseUrl` resolves relative
 * URLs, and `documentId` changes whenever the tab loads a page.
 */
export function assignReferences(
  previous: References,
  tree: AriaChild[],
  scope: string,
  baseUrl: string,
  documentId = '',
): References {
  const targets = findTargets(tree, { scope, baseUrl, documentId }, []);
  const refsByKey = new Map(previous.targets.values().map(({ key, ref }) => [key, ref]));
  const counts = new Map(previous.counts);

  /** Passes each reference whose element is gone to the one new element with the same `getKey`. */
  function inheritReferences(getKey: (target: Target) => string | undefined): void {
    const previousGroups = Map.groupBy(previous.targets.values(), getKey);
    for (const [groupKey, [target, duplicate]] of Map.groupBy(targets, getKey)) {
      const [previousTarget, previousDuplicate] = previousGroups.get(groupKey) ?? [];
      if (!groupKey || !target || !previousTarget || duplicate || previousDuplicate) continue;
      if (!refsByKey.has(target.key) && !currentKeys.has(previousTarget.key))
        refsByKey.set(target.key, previousTarget.ref);
    }
  }
  const currentKeys = new Set(targets.map(({ key }) => key));
  // A site's navigation links are new elements on each page, and so are a table's buttons after it is re-rendered. They
  // keep their references, so that they are not reported as changed.
  const isNewPage = !targets.some(({ key }) => refsByKey.has(key));
  inheritReferences((target) => (isNewPage && getLinkKey(target)) || target.contentKey);

  for (const target of targets) {
    const kind = hasControlRole(target.node) ? target.node.role : 'item';
    if (!refsByKey.has(target.key)) counts.set(kind, (counts.get(kind) ?? 0) + 1);
    target.ref = refsByKey.get(target.key) ?? `${kind}${counts.get(kind)}`;
  }
  return { targets: new Map(targets.map((target) => [target.node, target])), counts };
}

export const createStaleReferenceError = (ref: string) =>
  new UserError(`${ref} is no longer on the page. Take a snapshot for current references.`);

/** Returns the target of `text`, or undefined if `text` is not a reference. Throws if the reference is stale. */
export function findReference({ targets, counts }: References, text: string): Target | undefined {
  const ref = text.trim().toLowerCase();
  const target = targets.values().find((candidate) => candidate.ref === ref);
  const [, kind = '', number] = /^([a-z]+)(\d+)$/.exec(ref) ?? [];
  if (!target && Number(number) <= (counts.get(kind) ?? 0)) throw createStaleReferenceError(ref);
  return target;
}
