/** Returns the count of a read or write. None is trusted: browsers return nonsense at their quota. */
export function checkedCount(verb: 'read' | 'write', offset: number, length: number, count: number): number {
  if (Number.isInteger(count) && count > 0 && count <= length) return count;
  const reason = verb === 'write' ? ': the storage may be full' : count === 0 ? ': the file is too short' : '';
  throw new Error(`a ${verb} of ${length} bytes at offset ${offset} moved ${count}${reason}`);
}

/** Repeats a read or write until all `length` bytes have moved. */
export function moveAll(verb: 'read' | 'write', offset: number, length: number, move: (done: number) => number): void {
  for (let done = 0; done < length;) done += checkedCount(verb, offset + done, length - done, move(done));
}
