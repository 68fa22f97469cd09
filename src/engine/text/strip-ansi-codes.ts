import stripAnsi from 'strip-ansi';

export const stripAnsiCodes = (text: string): string =>
  // Strips each line separately, because an unterminated control string would also remove the following lines.
  text.includes('\x1b') ? text.split('\n').map(stripAnsi).join('\n') : text;
