/** FNV-1a, of 64 bits. Loading `node:crypto` would add a seventh to the time that a device takes to start. */
export function digest(text: string): bigint {
  let hash = 0xcbf29ce484222325n;
  for (let i = 0; i < text.length; i++) hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(i))) * 0x100000001b3n);
  return hash;
}
