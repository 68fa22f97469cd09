// The JSON and Markdown export formats. Both contain everything except forgotten observations and vectors, and `import`
// reads both.
import { formatObservationLabel, type Observation } from '../observation.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { selectObservations } from '../store/read-observations.ts';

export const EXPORT_VERSION = 1;
export const MARKDOWN_TITLE = '# cavemem export';
const PAGE_ROWS = 1000;

function* iterateObservations(store: MemoryStore | undefined): Generator<Observation> {
  for (let lastId: number | undefined = 0; store && lastId !== undefined;) {
    const page = selectObservations(
      store,
      "id > ? AND retired IS NOT 'forgotten' ORDER BY id LIMIT ?",
      lastId,
      PAGE_ROWS,
    );
    yield* page;
    lastId = page.at(-1)?.id;
  }
}

export function* exportJson(project: string, store: MemoryStore | undefined): Generator<string> {
  yield `{"format":"cavemem","version":${EXPORT_VERSION},"project":${JSON.stringify(project)},"observations":[`;
  let separator = '\n';
  for (const observation of iterateObservations(store)) {
    yield separator + JSON.stringify(observation);
    separator = ',\n';
  }
  yield '\n]}\n';
}

/**
 * Writes each observation's content in a code fence, so that it is not parsed as markup, and its other fields in an
 * HTML comment.
 */
export function* exportMarkdown(store: MemoryStore | undefined): Generator<string> {
  yield `${MARKDOWN_TITLE}\n`;
  for (const { content, ...fields } of iterateObservations(store)) {
    const fence = '`'.repeat(
      (content.match(/`+/g) ?? []).reduce((maxLength, run) => Math.max(maxLength, run.length + 1), 3),
    );
    const comment = JSON.stringify(fields).replaceAll('>', '\\u003e');
    yield `\n## ${formatObservationLabel(fields)}\n\n<!-- ${comment} -->\n${fence}text\n${content}\n${fence}\n`;
  }
}

export const MARKDOWN_ENTRY = /^<!-- (\{[^\n]*\}) -->\s+(`{3,})text\n([\s\S]*?)\n\2 *$/gm;
