const SUBJECTS = [
  'The billing worker',
  'A retry queue',
  'Each gateway',
  'The export job',
  'Our cache layer',
  'The audit log',
  'Every replica',
];
const VERBS = ['rejected', 'copied', 'validated', 'dropped', 'scheduled'];
const OBJECTS = [
  'invoices from Quebec',
  'frozen accounts',
  'pending webhooks',
  'JSON exports',
  'duplicate keys',
  'large uploads',
];

/** Generates `lineCount` distinct sentences with words, numbers and times. */
export const generateReport = (lineCount, seed = 0) =>
  Array.from({ length: lineCount }, (_, index) => {
    const n = index + seed * lineCount;
    const time = `${10 + (n % 13)}:${10 + ((n * 7) % 49)}`;
    return `${SUBJECTS[n % 7]} ${VERBS[n % 5]} ${(n * 7919) % 10007} ${OBJECTS[n % 6]} at ${time} on node ${n}.`;
  }).join('\n');
