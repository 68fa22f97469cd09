// Turns an element into a stub chat composer. As on the real sites, the text sent comes from the editor's state, not
// from the DOM.
import { baseKeymap } from 'prosemirror-commands';
import { keymap } from 'prosemirror-keymap';
import { schema } from 'prosemirror-schema-basic';
import { EditorState } from 'prosemirror-state';
import { EditorView } from 'prosemirror-view';
import Quill from 'quill/core.js';

const editors = {
  textarea(element) {
    let state = '';
    element.addEventListener('input', () => {
      state = element.value;
    });
    return {
      getDraft: () => state,
      clear() {
        state = '';
        element.value = '';
      },
    };
  },
  prosemirror(element) {
    const createEmptyState = () => EditorState.create({ schema, plugins: [keymap(baseKeymap)] });
    const view = new EditorView({ mount: element }, { state: createEmptyState() });
    return {
      getDraft: () => view.state.doc.textBetween(0, view.state.doc.content.size, '\n'),
      clear: () => view.updateState(createEmptyState()),
    };
  },
  quill(element) {
    const quill = new Quill(element);
    return { getDraft: () => quill.getText().replace(/\n$/, ''), clear: () => quill.setText('') };
  },
};

const element = document.querySelector('[data-editor]');
const { getDraft, clear } = editors[element.dataset.editor](element);
const sent = [];
Object.assign(window, { getDraft, sent });

function sendOnEnter(event) {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  sent.push(getDraft());
  clear();
}
document.addEventListener('keydown', sendOnEnter, true);
