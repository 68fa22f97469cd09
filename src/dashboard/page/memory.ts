import { formatProjectName } from '../../reports/stats/columns.ts';
import { formatCount } from '../../util/format-count.ts';
import type { ProjectObservation } from '../read-memory.ts';
import { type ApiResponse, fetchApi } from './api-client.ts';
import {
  type Child,
  createElement,
  formatDateTime,
  renderEmptyState,
  renderError,
  renderLoadMoreButton,
} from './dom.ts';
import { type Query, readRoute, replaceQuery } from './route.ts';
import { renderSearchInput } from './search-input.ts';

const PAGE_SIZE = 40;
const COLLAPSED_CHARS = 400;

/** Highlights the word prefixes in `text` that match a word of `search`. */
function highlightMatches(text: string, search: string): Child[] {
  const words = search.match(/[\p{L}\p{N}]{3,}/gu);
  if (!words) return [text];
  const pattern = new RegExp(`((?<![a-z\\d])(?:${words.join('|')}))`, 'iu');
  return text.split(pattern).map((part, index) => (index % 2 ? createElement('mark', {}, part) : part));
}

function renderObservation({ id, kind, agent, ts, content, snippet, project }: ProjectObservation, search: string) {
  const isLong = content.length > COLLAPSED_CHARS;
  const preview = snippet ?? `${content.slice(0, COLLAPSED_CHARS).toWellFormed()}…`;
  const text = createElement('p', {}, ...highlightMatches(isLong ? preview : content, search));
  const expandContent = () => {
    text.replaceChildren(content);
    return false;
  };
  return createElement(
    'li',
    {},
    createElement(
      'div',
      { class: 'hint' },
      createElement('span', { class: 'tag' }, kind.replace('_', ' ')),
      [formatProjectName(project), `#${id}`, formatDateTime(ts), agent].filter(Boolean).join(' · '),
    ),
    text,
    isLong && renderLoadMoreButton('Show all', expandContent),
  );
}

function describeMatches(
  { matchCount, isCapped, projects }: ApiResponse<'memory'>,
  { search, project }: Query,
): string {
  const scope = project || (projects.length > 1 ? `all ${projects.length} projects` : projects[0]?.project);
  if (!search?.trim()) return `Newest first, in ${scope}`;
  if (matchCount === 0) return `Nothing matches in ${scope}. Try other words.`;
  return `${formatCount(matchCount, 'result')} in ${scope}, best first${isCapped ? '. More may match: add a word.' : ''}`;
}

const fetchMemory = ({ project, search, limit = String(PAGE_SIZE) }: Query) =>
  fetchApi('memory', { project, search, limit });

const renderReadErrors = (errors: string[]) =>
  errors.map((error) => renderError(`Could not read the memory in ${error}`));

export async function renderMemoryPage(initialQuery: Query): Promise<Child[]> {
  const initialResponse = await fetchMemory(initialQuery);
  const { projects, errors } = initialResponse;
  const title = createElement('div', { class: 'title' }, createElement('h1', {}, 'Memory'));
  if (projects.length + errors.length === 0) {
    return [
      title,
      renderEmptyState(
        'Nothing remembered yet',
        'Memory carries what an agent learned in a project over to its later sessions.',
        ['cavemem install', 'Add the hooks that capture and recall.'],
        ['cavemem save "TEXT"', 'Remember one fact about the current project.'],
      ),
    ];
  }
  if (projects.length === 0) return [title, ...renderReadErrors(errors)];

  const container = createElement('div', { class: 'memory' });
  let latestRequestId = 0;
  function showResponse(response: ApiResponse<'memory'>, query: Query): void {
    const { observations, matchCount } = response;
    const click = () => changeQuery({ limit: String(observations.length + PAGE_SIZE) });
    container.replaceChildren(
      ...renderReadErrors(response.errors),
      createElement('p', { class: 'hint', role: 'status' }, describeMatches(response, query)),
      createElement(
        'div',
        { class: 'panel observations' },
        createElement(
          'ol',
          {},
          ...observations.map((observation) => renderObservation(observation, query.search ?? '')),
        ),
        matchCount > observations.length &&
          createElement('button', { type: 'button', class: 'more', click }, 'Show more'),
      ),
    );
  }
  function changeQuery(changes: Query): void {
    replaceQuery({ limit: undefined, ...changes });
    const [requestId, { query }] = [++latestRequestId, readRoute()];
    fetchMemory(query).then(
      (response) => requestId === latestRequestId && showResponse(response, query),
      (error) => container.replaceChildren(renderError(error)),
    );
  }

  const projectSelect = createElement(
    'select',
    {
      id: 'project',
      'aria-label': 'Project',
      change: (): void => changeQuery({ project: projectSelect.value || undefined }),
    },
    new Option('All projects', ''),
    ...projects.map(({ project, observations }) =>
      createElement(
        'option',
        { value: project, selected: project === initialQuery.project },
        `${project} (${observations})`,
      ),
    ),
  );
  const searchInput = renderSearchInput('Search memory', initialQuery.search, (search) => changeQuery({ search }));
  showResponse(initialResponse, initialQuery);
  return [title, createElement('search', {}, searchInput, projectSelect), container];
}
