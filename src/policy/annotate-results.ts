import { enqueueAnnotation } from '../store/annotations.ts';
import type { Store } from '../store/store.ts';
import { findSubject } from './call-label.ts';
import { deriveHandle } from './checkpoints/stub.ts';
import { collectArgumentStrings } from './classify-call.ts';
import { getRetrievedHandle } from './context-index.ts';
import { createLineMap, type LineTrace } from './map-lines.ts';
import type { ProcessedResult } from './request-savings.ts';

const MAX_SUBJECT_CHARS = 500;

/** Queues an annotation for each new, unprotected result that has a decision, or that answers a retrieve call. */
export function annotateResults(store: Store, results: ProcessedResult[], lineTraces: Map<string, LineTrace>): void {
  for (const { keyedResult, decision } of results) {
    const { call, result, contentKey, isNew, isProtected } = keyedResult;
    if (!isNew || isProtected) continue;
    const retrievedHandle = call && getRetrievedHandle(call);
    const key = decision?.key ?? (retrievedHandle && call?.id);
    if (!key) continue;
    const lineTrace = lineTraces.get(decision?.handle ?? '');
    const annotation = {
      subject: findSubject(collectArgumentStrings(call?.metadata.call.input)).subject.slice(0, MAX_SUBJECT_CHARS),
      lineMap: lineTrace && createLineMap(lineTrace, result.text),
    };
    enqueueAnnotation(store, key, annotation, { stubHandle: contentKey && deriveHandle(contentKey), retrievedHandle });
  }
}
