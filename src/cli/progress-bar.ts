const BAR_WIDTH = 30;

/** Creates a one-line progress bar on stderr, rendered only if stderr is a terminal. */
export function createProgressBar(label: string) {
  let renderedPercent = -1;
  return {
    update(completed: number, total: number): void {
      const percent = Math.min(100, Math.floor((100 * completed) / Math.max(1, total)));
      if (!process.stderr.isTTY || percent === renderedPercent) return;
      renderedPercent = percent;
      process.stderr.write(`\r${label} [${'#'.repeat((BAR_WIDTH * percent) / 100).padEnd(BAR_WIDTH)}] ${percent}%`);
    },
    [Symbol.dispose](): void {
      if (renderedPercent >= 0) process.stderr.write('\r\x1b[K');
    },
  };
}
