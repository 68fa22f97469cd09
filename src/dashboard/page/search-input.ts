import { createElement } from './dom.ts';

const DEBOUNCE_MS = 150;

/** Calls `onSearch` once typing pauses, unless the page has been left by then. */
export function renderSearchInput(placeholder: string, value: string | undefined, onSearch: (search?: string) => void) {
  let timer = 0;
  function input(): void {
    clearTimeout(timer);
    timer = window.setTimeout(() => element.isConnected && onSearch(element.value || undefined), DEBOUNCE_MS);
  }
  const element = createElement('input', {
    id: 'search',
    type: 'search',
    placeholder: `${placeholder} (press /)`,
    'aria-label': 'Search',
    value,
    input,
  });
  return element;
}
