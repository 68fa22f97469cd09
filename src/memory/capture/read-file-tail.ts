import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

export function readFileTail(path: string, maxBytes: number): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const tail = Buffer.alloc(Math.min(size, maxBytes));
    readSync(descriptor, tail, { position: size - tail.length });
    return tail;
  } finally {
    closeSync(descriptor);
  }
}
