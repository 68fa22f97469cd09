import { generateHandle } from '../policy/marker.ts';
import { saveOriginal } from '../store/originals.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import type { SaveOriginal } from './render-response.ts';

export function createOriginalSaver(store: Store, formatMarker: (handle: string) => string): SaveOriginal {
  let lastSaved: { text: string; handle: string } | undefined;
  return async (text) => {
    // Consecutive reads of an unchanged page share one stored original.
    const handle = lastSaved?.text === text ? lastSaved.handle : generateHandle();
    try {
      await saveOriginal(store, OPERATOR_OWNER, { handle, text, kind: 'only' });
    } catch {
      return undefined;
    }
    lastSaved = { text, handle };
    return formatMarker(handle);
  };
}
