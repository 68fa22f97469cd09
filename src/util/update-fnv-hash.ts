export const FNV_OFFSET_BASIS = 0x811c9dc5;

/** Adds the UTF-16 code units of `text` to a 32-bit FNV-1a hash. */
export function updateFnvHash(hash: number, text: string): number {
  let next = hash;
  for (let index = 0; index < text.length; index++) next = Math.imul(next ^ text.charCodeAt(index), 0x01000193);
  return next;
}
