/**
 * Repeats a read or write until all `length` bytes have moved. No count is trusted: browsers return nonsense at their
 * quota.
 */
export function moveAll(verb: 'read' | 'write', offset: number, length: number, move: (done: number) => number): void {
  for (let done = 0; done < length;) {
    const count = move(done);
    if (!Number.isInteger(count) || count <= 0 || count > length - done) {
      const reason = verb === 'write' ? ': the storage may be full' : count === 0 ? ': the file is too short' : '';
      throw new Error(`a ${verb} of ${length - done} bytes at offset ${offset + done} moved ${count}${reason}`);
    }
    done += count;
  }
}
