import type { NewObservation } from '../observation.ts';
import { addObservation } from '../store/add-observation.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { isPaused, touchSession } from '../store/sessions.ts';
import { recordLesson } from './lessons.ts';

/** Stores `observation` and the lesson that it completes, if any. Stores neither while its session is paused. */
export function recordObservation(store: MemoryStore, observation: NewObservation): void {
  store.runTransaction(() => {
    if (isPaused(store, observation.session_id)) {
      // Backfill skips the period in which a session is known, which must include a turn that is interrupted.
      touchSession(store, observation);
      return;
    }
    const id = addObservation(store, observation);
    if (observation.hasSucceeded) recordLesson(store, { ...observation, id });
  });
}
