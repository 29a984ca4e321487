// Copying, filling and scanning runs of bytes. A run may end at 2^32, where its end pointer wraps to 0,
// so loops count offsets and never compare end pointers.

/** From here up the C library behind `memory.copy` and `memory.fill` repays the cost of calling out to it. */
export const BULK_MIN_BYTES: usize = 256;

/**
 * Copies the first and the last `T` of a run, which covers any size from one `T` to two. Both loads precede both
 * stores.
 */
@inline
function copyEnds<T>(target: usize, source: usize, size: usize): void {
  const last = size - sizeof<T>();
  const head = load<T>(source),
    tail = load<T>(source + last);
  store<T>(target, head);
  store<T>(target + last, tail);
}

/** Copies 64 bytes. All loads precede all stores. */
@inline
export function copyLine(target: usize, source: usize): void {
  const a = v128.load(source),
    b = v128.load(source, 16),
    c = v128.load(source, 32),
    d = v128.load(source, 48);
  v128.store(target, a);
  v128.store(target, b, 16);
  v128.store(target, c, 32);
  v128.store(target, d, 48);
}

/** Copies up to 64 bytes, which may overlap, without a loop. */
@inline
export function copyShort(target: usize, source: usize, size: usize): void {
  if (size > 32) {
    const last = size - 32;
    const a = v128.load(source),
      b = v128.load(source, 16),
      c = v128.load(source + last),
      d = v128.load(source + last, 16);
    v128.store(target, a);
    v128.store(target, b, 16);
    v128.store(target + last, c);
    v128.store(target + last, d, 16);
  } else if (size >= 16) copyEnds<v128>(target, source, size);
  else if (size >= 8) copyEnds<u64>(target, source, size);
  else if (size >= 4) copyEnds<u32>(target, source, size);
  else if (size >= 2) copyEnds<u16>(target, source, size);
  else if (size) store<u8>(target, load<u8>(source));
}

/** Copies `size` bytes as `memmove` does: the two runs may overlap. */
export function copyBytes(target: usize, source: usize, size: usize): void {
  let done: usize = 0;
  if (size > 64) {
    // Copying upwards would overwrite unread bytes exactly when the target starts inside the source.
    if (size >= BULK_MIN_BYTES || target - source < size) {
      memory.copy(target, source, size);
      return;
    }
    do {
      copyLine(target + done, source + done);
      done += 64;
    } while (size - done > 64);
  }
  copyShort(target + done, source + done, size - done);
}

export function fillBytes(target: usize, value: u8, size: usize): void {
  if (size < 16 || size >= BULK_MIN_BYTES) {
    memory.fill(target, value, size);
    return;
  }
  const pattern = i8x16.splat(value),
    last = size - 16;
  for (let done: usize = 0; done < last; done += 16) v128.store(target + done, pattern);
  v128.store(target + last, pattern);
}

/** Stops at the first 64 bytes that hold a set bit. */
export function isAllZero(pointer: usize, size: usize): bool {
  for (; size >= 64; size -= 64, pointer += 64) {
    const low = v128.or(v128.load(pointer), v128.load(pointer, 16)),
      high = v128.or(v128.load(pointer, 32), v128.load(pointer, 48));
    if (v128.any_true(v128.or(low, high))) return false;
  }
  for (; size >= 8; size -= 8, pointer += 8) if (load<u64>(pointer)) return false;
  for (; size; size--, pointer++) if (load<u8>(pointer)) return false;
  return true;
}
