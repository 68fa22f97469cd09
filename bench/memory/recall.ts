// Recall@10: each conversation is imported into an empty database, one observation per turn, and each question is run
// as a search query.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import { applyCavemanGrammar } from '../../src/memory/inject/caveman-grammar.ts';
import type { NewObservation } from '../../src/memory/observation.ts';
import { type MemorySubject, roundToThreeDigits } from './subject.ts';

interface Conversation {
  sessions: { id: string; date: string; turns: { id: string; text: string }[] }[];
  questions: { question: string; evidence: string[] }[];
}

export const readConversations = (directory: string): Conversation[] =>
  globSync(join(directory, '*.json')).map((path) => JSON.parse(readFileSync(path, 'utf8')));

const toObservations = ({ sessions }: Conversation) =>
  sessions.flatMap(({ id, date, turns }) =>
    turns.map((turn, index) => ({
      label: turn.id,
      session_id: id,
      ts: Date.parse(date) + index * 1000,
      kind: 'user_prompt',
      content: turn.text,
    })),
  );

/** `loadSubject` must return a subject that stores the turns under consecutive ids starting at 1. */
export async function measureRecallPct(
  conversations: Conversation[],
  loadSubject: (turns: NewObservation[]) => Promise<MemorySubject>,
): Promise<number> {
  const recalls: number[] = [];
  for (const conversation of conversations) {
    const turns = toObservations(conversation);
    using loaded = await loadSubject(turns);
    const searchResults = await loaded.runSearches(conversation.questions.map(({ question }) => question));
    for (const [index, { evidence }] of conversation.questions.entries()) {
      const foundLabels = searchResults[index]?.ids.map((id) => turns[id - 1]?.label) ?? [];
      recalls.push(evidence.filter((label) => foundLabels.includes(label)).length / evidence.length);
    }
  }
  return roundToThreeDigits((100 * recalls.reduce((sum, recall) => sum + recall)) / recalls.length);
}

export function measureGrammarReductionPct(conversations: Conversation[]): number {
  const texts = conversations.flatMap(toObservations).map(({ content }) => content);
  const sumTokens = (inputs: string[]) => inputs.reduce((sum, text) => sum + countTokens(text), 0);
  return roundToThreeDigits(100 * (1 - sumTokens(texts.map(applyCavemanGrammar)) / sumTokens(texts)));
}
