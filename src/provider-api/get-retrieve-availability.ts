import type { Conversation } from '../policy/conversation.ts';
import type { RequestEnvelope, ToolChange } from './api-format.ts';

/** Applies the history's tool changes to the request's tools, in order. A tool that was removed is 'blocked'. */
export function getRetrieveAvailability(
  { toolNames, allowedTools, retrieveNamespaces = [] }: RequestEnvelope,
  toolChanges: readonly ToolChange[],
  isRetrieveName: (name: string) => boolean,
): Conversation['retrieve'] {
  const knownNamespaces = new Set(retrieveNamespaces);
  let availability: Conversation['retrieve'] = toolNames.some(isRetrieveName) ? 'callable' : 'absent';
  for (const change of toolChanges) {
    for (const namespace of change.retrieveNamespaces ?? []) knownNamespaces.add(namespace);
    if (change.names.some(isRetrieveName) || change.referencedNamespaces?.some((name) => knownNamespaces.has(name)))
      availability = change.isRemoved ? 'blocked' : 'callable';
    else if (change.replacesAll && availability === 'callable') availability = 'blocked';
  }
  return availability === 'callable' && allowedTools?.some(isRetrieveName) === false ? 'blocked' : availability;
}
