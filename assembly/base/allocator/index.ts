// A two-level segregated-fit allocator of offsets: O(1), with alignment and immediate coalescing.
import { Bins } from './bins';
import { EDGE, MAX_SIZE, RANGES, RANGE_BYTES, Range, TAIL, WORDS } from './layout';

export { allocatorBytes } from './layout';

/** How many holes of doubtful fit are tried before the tail is cut. */
const PROBES: u32 = 8;
/** During a rebuild, the `before` of a range that stays. */
const KEPT: u32 = u32.MAX_VALUE;

/** Lives at the start of `allocatorBytes(maxAllocations)` bytes. Not thread-safe. Units are the caller's. */
@unmanaged
export class Allocator extends Bins {
  size: u64;
  usedSize: u64;
  allocationCount: u32;
  /** May be raised once the bookkeeping has room for it. */
  maxAllocations: u32;
  /** Ids from here on were never used, and their memory is untouched. */
  rangeCount: u32;
  private firstSpare: u32;

  /** The memory need not be zeroed, so this also empties an allocator in use. */
  init(size: u64, maxAllocations: u32): void {
    memory.fill(changetype<usize>(this), 0, RANGES + 2 * RANGE_BYTES);
    this.maxAllocations = maxAllocations;
    this.rangeCount = TAIL + 1;
    this.join(EDGE, TAIL);
    this.grow(size);
  }

  /** Returns a range, or 0 if nothing fits, `size` is 0 or `maxAllocations` are live. `alignment` is a power of two. */
  allocate(size: u64, alignment: u64): u32 {
    if (size - 1 >= this.size || alignment > MAX_SIZE || this.allocationCount == this.maxAllocations) return 0;
    const mask = alignment - <u64>(alignment != 0);
    let id = this.head(this.filledBinFrom(Range.binOf(size)));
    if (!this.fits(id, size, mask)) {
      id = !id && this.fits(TAIL, size, mask) ? TAIL : this.search(size, mask);
      if (!id) return 0;
    }
    return this.allocateIn(id, size, mask + 1);
  }

  /** Allocates at the first aligned offset of a free range, where it must fit, and lists what is left of that. */
  allocateIn(id: u32, size: u64, alignment: u64): u32 {
    const mask = alignment - 1;
    this.allocationCount++;
    this.usedSize += size;
    if (id == TAIL) id = this.splitFront(TAIL, (-this.at(TAIL).offset & mask) + size);
    else this.unlist(id);
    const range = this.at(id);
    const padding = -range.offset & mask;
    if (padding) this.list(this.splitFront(id, padding));
    if (range.size == size) return id;
    const used = this.splitFront(id, size);
    this.list(id);
    return used;
  }

  /** Merges the range with its free neighbours. */
  free(id: u32): void {
    const range = this.at(id);
    this.allocationCount--;
    this.usedSize -= range.size;
    const before = range.before,
      after = range.after;
    if (this.isHole(before)) {
      this.unlist(before);
      this.absorbBefore(id);
    }
    if (after == TAIL) {
      this.absorbBefore(TAIL);
      return;
    }
    if (this.isHole(after)) {
      this.unlist(after);
      this.absorbBefore(after);
      id = after;
    }
    this.list(id);
  }

  @inline offsetOf(range: u32): u64 {
    return this.at(range).offset;
  }

  @inline sizeOf(range: u32): u64 {
    return this.at(range).size;
  }

  /** A used range has room for one word of the caller's. */
  @inline tagOf(range: u32): u32 {
    return this.at(range).binNext;
  }

  @inline setTag(range: u32, tag: u32): void {
    this.at(range).binNext = tag;
  }

  /** Extends the end. */
  grow(newSize: u64): void {
    this.at(TAIL).size += newSize - this.size;
    this.size = newSize;
  }

  /** With `next`, visits every range, used or free, in address order. 0 ends. */
  @inline first(): u32 {
    return this.next(EDGE);
  }

  @inline next(range: u32): u32 {
    const after = this.at(range).after;
    return this.at(after).size ? after : 0;
  }

  @inline isFree(range: u32): bool {
    return range == TAIL || this.isHole(range);
  }

  /** Where the last used range ends. */
  @inline get usedEnd(): u64 {
    return this.at(TAIL).offset;
  }

  @inline get lastUsed(): u32 {
    return this.at(TAIL).before;
  }

  /** Frees the end of a used range, down to a smaller `size` above 0. Returns the range that takes its place. */
  shrink(range: u32, size: u64): u32 {
    const used = this.at(range);
    const excess = used.size - size,
      id = used.after;
    this.usedSize -= excess;
    if (!this.isFree(id)) {
      const kept = this.splitFront(range, size);
      this.list(range);
      return kept;
    }
    if (id != TAIL) this.unlist(id);
    used.size = size;
    this.at(id).offset -= excess;
    this.at(id).size += excess;
    if (id != TAIL) this.list(id);
    return range;
  }

  /**
   * Moves a used range to the start of the hole just before it, if there is one. Its id stays; its alignment may not.
   */
  slideDown(range: u32): void {
    const used = this.at(range);
    const id = used.before;
    if (!this.isHole(id)) return;
    const hole = this.at(id);
    this.unlist(id);
    used.offset = hole.offset;
    hole.offset += used.size;
    this.join(hole.before, range);
    this.join(id, used.after);
    this.join(range, id);
    // The hole now counts as a used range, which `free` merges with what follows.
    this.allocationCount++;
    this.usedSize += hole.size;
    this.free(id);
  }

  /**
   * After a change was cut short: call this, `keep` each range that is in use, then `endRebuild`. It trusts only
   * `size`, `maxAllocations`, `rangeCount` and the kept ranges' offsets, sizes and tags, and changes none of them but
   * to raise the count. So a rebuild that is cut short can begin again.
   */
  beginRebuild(): void {
    for (let id = EDGE; id < this.rangeCount; id++) this.at(id).before = EDGE;
  }

  /** Keeping a range twice, or range 0, does no harm. */
  @inline keep(range: u32): void {
    this.at(range).before = KEPT;
  }

  /** For a range that may have been sliding or shrinking, whose owner knows where it lies. */
  @inline keepAt(range: u32, offset: u64, size: u64): void {
    this.at(range).offset = offset;
    this.at(range).size = size;
    this.keep(range);
  }

  /** Frees all that was not kept. The kept ranges, which must not overlap, have the ids that they had. */
  endRebuild(): void {
    this.emptyBins();
    this.usedSize = this.allocationCount = this.firstSpare = 0;
    let kept = EDGE;
    for (let id = this.rangeCount; --id > TAIL;) {
      const range = this.at(id);
      range.binLink = 0;
      if (range.before != KEPT) {
        this.makeSpare(id);
        continue;
      }
      range.after = kept;
      kept = id;
    }
    const tail = this.at(TAIL);
    tail.offset = 0;
    tail.size = this.size;
    for (let id = this.sortByOffset(kept); id; id = kept) {
      const range = this.at(id);
      kept = range.after;
      if (range.offset > tail.offset) this.list(this.splitFront(TAIL, range.offset - tail.offset));
      tail.offset += range.size;
      tail.size -= range.size;
      this.join(tail.before, id);
      this.join(id, TAIL);
      this.allocationCount++;
      this.usedSize += range.size;
    }
  }

  /** A radix sort, a bit at a time, of a list that is linked by `after`. EDGE and TAIL stand in for the two heads. */
  private sortByOffset(list: u32): u32 {
    for (let bit: u64 = 1; bit < this.size; bit <<= 1) {
      let low = EDGE,
        high = TAIL;
      for (let id = list; id; id = this.at(id).after) {
        if (this.at(id).offset & bit) {
          this.at(high).after = id;
          high = id;
        } else {
          this.at(low).after = id;
          low = id;
        }
      }
      this.at(high).after = EDGE;
      this.at(low).after = this.at(TAIL).after;
      list = this.at(EDGE).after;
    }
    this.join(EDGE, TAIL);
    this.at(TAIL).after = EDGE;
    return list;
  }

  /** Checks every invariant. Ends, and stays inside the bookkeeping, whatever the links hold. */
  validate(): bool {
    const count = this.rangeCount;
    if (count <= TAIL || <u64>count > (<u64>this.maxAllocations + 1) * 2 || this.isHole(EDGE) || this.isHole(TAIL))
      return false;
    let end: u64 = 0,
      usedSize: u64 = 0,
      used: u32 = 0,
      holes: u32 = 0,
      spares: u32 = 0;
    // Each step checks the link back, so the walk cannot enter a cycle.
    for (let id = EDGE; id != TAIL;) {
      const before = id;
      id = this.at(id).after;
      if (id == EDGE || id >= count) return false;
      const range = this.at(id);
      if (range.before != before || range.offset != end || range.size > this.size - end) return false;
      if (this.isFree(id) && this.isHole(before)) return false;
      end += range.size;
      if (id == TAIL) break;
      if (!range.size) return false;
      if (this.isHole(id)) holes++;
      else {
        used++;
        usedSize += range.size;
      }
    }
    for (let id = this.firstSpare; id; id = this.at(id).binNext) {
      if (id >= count || this.at(id).size || ++spares > count) return false;
    }
    return (
      end == this.size &&
      usedSize == this.usedSize &&
      used == this.allocationCount &&
      used <= this.maxAllocations &&
      this.at(TAIL).after == EDGE &&
      !this.at(EDGE).size &&
      used + holes + spares + 2 == count &&
      this.binsHold(holes, count)
    );
  }

  /**
   * Looks at a few holes that may fit, then one that must, then the tail. Only before failing does it look at them all.
   */
  private search(size: u64, mask: u64): u32 {
    const sureBin = Range.binOf(size + mask - 1) + 1;
    let id = this.probe(size, mask, sureBin, PROBES);
    if (!id) id = this.head(this.filledBinFrom(sureBin));
    if (id) return id;
    return this.fits(TAIL, size, mask) ? TAIL : this.probe(size, mask, sureBin, u32.MAX_VALUE);
  }

  private probe(size: u64, mask: u64, endBin: u32, probes: u32): u32 {
    for (let bin = this.filledBinFrom(Range.binOf(size)); bin && bin < endBin; bin = this.filledBinFrom(bin + 1)) {
      for (let id = this.head(bin); id; id = this.at(id).binNext) {
        if (this.fits(id, size, mask)) return id;
        if (!--probes) return 0;
      }
    }
    return 0;
  }

  @inline private fits(id: u32, size: u64, mask: u64): bool {
    const range = this.at(id);
    return (-range.offset & mask) + size <= range.size;
  }

  /** Makes the first `size` units of an unlisted range into a new used range. */
  @inline private splitFront(id: u32, size: u64): u32 {
    let frontId = this.firstSpare;
    if (frontId) this.firstSpare = this.at(frontId).binNext;
    else frontId = this.rangeCount++;
    const range = this.at(id),
      front = this.at(frontId);
    front.offset = range.offset;
    front.size = size;
    front.binLink = 0;
    range.offset += size;
    range.size -= size;
    this.join(range.before, frontId);
    this.join(frontId, id);
    return frontId;
  }

  @inline private absorbBefore(id: u32): void {
    const range = this.at(id);
    const frontId = range.before;
    const front = this.at(frontId);
    range.offset = front.offset;
    range.size += front.size;
    this.join(front.before, id);
    this.makeSpare(frontId);
  }

  @inline private makeSpare(id: u32): void {
    this.at(id).size = 0;
    this.at(id).binNext = this.firstSpare;
    this.firstSpare = id;
  }

  @inline private join(before: u32, after: u32): void {
    this.at(before).after = after;
    this.at(after).before = before;
  }
}

if (offsetof<Allocator>() > WORDS) ERROR('Allocator has outgrown the room before WORDS');
