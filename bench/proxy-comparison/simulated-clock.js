// Preloaded into a Node proxy, so that a recorded pause takes no real time: `Date.now()` jumps to the time in each
// request's `x-bench-time` header.
import { subscribe } from 'node:diagnostics_channel';

const getRealTimeMs = Date.now;
let skewMs = 0;

Date.now = () => getRealTimeMs() + skewMs;
subscribe('http.server.request.start', ({ request }) => {
  const simulatedTimeMs = Number(request.headers['x-bench-time']);
  if (simulatedTimeMs) skewMs = simulatedTimeMs - getRealTimeMs();
});
