import { explainReason } from '../../reports/format-numbers.ts';
import { formatCount } from '../../util/format-count.ts';
import type { ResultDetail, ResultSummary } from '../read-results.ts';
import { renderComparison } from './compare.ts';
import { type Child, createElement, formatDateTime, renderPlaceholder } from './dom.ts';
import { formatRoute, readRoute } from './route.ts';

export const formatResultName = ({ tool, subject }: ResultSummary): string =>
  [tool.split('__').at(-1), subject].filter(Boolean).join(' ') || 'Result';

const renderResultLink = ({ session, id }: ResultSummary, label: string) =>
  createElement('a', { href: formatRoute('session', { id: session, result: String(id) }) }, label);

const renderFact = (...content: Child[]) => createElement('span', {}, ...content);

function renderHeader(result: ResultDetail) {
  const { reason, transforms, handle, stubHandle, retrievedResult, retrieves, wasRetrieved } = result;
  return createElement(
    'header',
    {},
    createElement('h2', { title: result.subject }, formatResultName(result)),
    createElement(
      'div',
      { class: 'hint facts' },
      createElement('span', { class: 'sentence' }, explainReason(reason)),
      handle && createElement('code', {}, handle),
      ...transforms.map((name) => createElement('span', { class: 'tag' }, name)),
      stubHandle && renderFact('Stored by a checkpoint as ', createElement('code', {}, stubHandle)),
      retrievedResult &&
        renderFact('Retrieved from ', renderResultLink(retrievedResult, formatResultName(retrievedResult))),
      wasRetrieved > retrieves.length && renderFact('Retrieved'),
      ...retrieves.map((retrieve) => renderResultLink(retrieve, `Retrieved ${formatDateTime(retrieve.at)}`)),
      readRoute().page !== 'session' && renderResultLink(result, 'Open its session'),
    ),
  );
}

export function renderResultDetail(result: ResultDetail): Child[] {
  const { form, original, changed, tokensBefore, tokensAfter } = result;
  if (form) return [renderHeader(result), ...renderComparison(result, form)];
  if (changed)
    return [
      renderHeader(result),
      renderPlaceholder('What the model saw is no longer stored: it was pruned, or cannot be decrypted.'),
    ];
  if (original !== undefined) return [renderHeader(result), ...renderComparison(result, { text: original })];
  const potentialSavingText =
    tokensAfter < tokensBefore
      ? ` It would have gone from ${formatCount(tokensBefore, 'token')} to ${formatCount(tokensAfter, 'token')}.`
      : '';
  return [
    renderHeader(result),
    renderPlaceholder(
      `The model saw this result exactly as the tool gave it, so no copy is kept.${potentialSavingText}`,
    ),
  ];
}
