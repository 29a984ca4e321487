/** Returns the count of a read or write. None is trusted: browsers return nonsense at their quota. */
export function checkedCount(verb: 'read' | 'write', offset: number, length: number, count: number): number {
  if (Number.isInteger(count) && count > 0 && count <= length) return count;
  const call = `a ${verb} of ${length} bytes at offset ${offset}`;
  if (verb === 'read') throw new Error(`${call} moved ${count}${count === 0 ? ': the file is too short' : ''}`);
  throw Object.assign(new Error(`${call} was refused: the storage may be full`), { name: 'QuotaExceededError' });
}

/** Repeats a read or write until all `length` bytes have moved. */
export function moveAll(verb: 'read' | 'write', offset: number, length: number, move: (done: number) => number): void {
  for (let done = 0; done < length;) done += checkedCount(verb, offset + done, length - done, move(done));
}
