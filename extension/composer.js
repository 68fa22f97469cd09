// Access to each site's message input, which is either a textarea or a rich-text editor.
// Edits use execCommand, the only API that updates both the editor's internal state and the undo history.
{
  const SELECTORS = {
    'chatgpt.com': '#prompt-textarea, textarea[name="prompt-textarea"]',
    'claude.ai': '[data-testid="chat-input"], fieldset .ProseMirror',
    'gemini.google.com': 'rich-textarea .ql-editor',
  };

  const isTextarea = (element) => element instanceof HTMLTextAreaElement;

  function appendToTextarea(element, line) {
    const { selectionStart, selectionEnd, scrollTop } = element;
    element.setSelectionRange(element.value.length, element.value.length);
    document.execCommand('insertText', false, `\n${line}`);
    element.setSelectionRange(selectionStart, selectionEnd);
    element.scrollTop = scrollTop;
  }

  function appendToEditor(element, line) {
    const selection = getSelection();
    const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
    selection.selectAllChildren(element);
    selection.collapseToEnd();
    document.execCommand('insertParagraph');
    document.execCommand('insertText', false, line);
    if (element.contains(anchorNode)) selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }

  const normalizeWhitespace = (text) => text.replace(/\s+/g, ' ').trim();

  globalThis.composer = {
    /** Returns the message input if it has focus. */
    getFocusedElement() {
      const element = document.activeElement;
      return element?.matches(SELECTORS[location.hostname]) && (isTextarea(element) || element.isContentEditable)
        ? element
        : undefined;
    },
    normalizeWhitespace,
    // biome-ignore lint/performance/useDomNodeTextContent: textContent runs paragraphs together.
    getText: (element) => normalizeWhitespace(isTextarea(element) ? element.value : element.innerText),
    getSelectedText: (element) =>
      normalizeWhitespace(
        isTextarea(element)
          ? element.value.slice(element.selectionStart, element.selectionEnd)
          : String(getSelection()),
      ),
    /** Whether a new last line would become part of a code block, list or quote. */
    endsInBlock: (element) => Boolean(element.lastElementChild?.matches('pre, ul, ol, blockquote, :has(pre)')),
    /** Appends `line` and preserves the caret position. */
    appendLine: (element, line) => (isTextarea(element) ? appendToTextarea : appendToEditor)(element, line),
    clear() {
      document.execCommand('selectAll');
      document.execCommand('delete');
    },
  };
}
