// Appends the instruction line to each new draft, once, while the user types. The extension never intercepts sending,
// so the visible text is the text sent, and the user's edit or deletion of the line is preserved.
{
  /** Matches a slash command or mention that is still being selected from the site's menu. */
  const MENU_TRIGGER_PATTERN = /^[/@]\S*$/;

  let instructionLine = '';
  let hasInserted = false;
  let isComposing = false;

  async function loadInstructionLine() {
    const currentSettings = await settings.load();
    instructionLine = currentSettings.enabled
      ? composer.normalizeWhitespace(currentSettings[currentSettings.level])
      : '';
  }

  function detectNewDraft() {
    const element = composer.getFocusedElement();
    // True if the input is empty, or if all its text is selected and about to be replaced.
    if (element && composer.getText(element) === composer.getSelectedText(element)) hasInserted = false;
  }

  function insertInstructionLine({ type, key, inputType }) {
    const element = composer.getFocusedElement();
    // An edit during IME composition would commit the incomplete word.
    if (!element || !instructionLine || isComposing) return;
    const text = composer.getText(element);
    // Remove a leftover instruction line only after a deletion. After an undo, removing it would prevent restoring the
    // user's text.
    const isDeletion = /^(cut|backspace|delete)/i.test(inputType ?? key ?? type);
    if (isDeletion && text === instructionLine) composer.clear();
    if (hasInserted || !text || MENU_TRIGGER_PATTERN.test(text) || composer.endsInBlock(element)) return;
    hasInserted = true;
    if (!text.includes(instructionLine)) composer.appendLine(element, instructionLine);
  }

  const addListeners = (types, listener) => {
    for (const type of types) addEventListener(type, listener, true);
  };

  addListeners(['beforeinput', 'paste', 'compositionstart'], detectNewDraft);
  addListeners(['compositionstart', 'compositionend'], ({ type }) => {
    isComposing = type === 'compositionstart';
  });
  // The timer lets the site's editor apply the user's change first.
  addListeners(['input', 'paste', 'cut', 'keyup', 'compositionend'], (event) =>
    setTimeout(insertInstructionLine, 0, event),
  );
  chrome.storage.onChanged.addListener(loadInstructionLine);
  loadInstructionLine();
}
