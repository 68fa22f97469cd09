// Entry point of the status line. `caveman enable` runs it with CAVEMAN_HOME as its argument.
import { readFileSync, writeFileSync } from 'node:fs';
import { getCavemanHome } from '../config/caveman-home.ts';
import { formatStatusLine } from './format-status-line.ts';

const home = process.argv[2] === 'statusline' ? undefined : process.argv[2];
writeFileSync(1, `${formatStatusLine(readFileSync(0, 'utf8'), home ?? getCavemanHome())}\n`);
