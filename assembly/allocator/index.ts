// A two-level segregated-fit allocator of offsets: O(1), with alignment and immediate coalescing.
import { BIN_COUNT, EDGE, HEADS, MAX_SIZE, RANGES, RANGE_BYTES, Range, TAIL, WORDS, WORD_COUNT } from './layout';

export { allocatorBytes } from './layout';

/** How many holes of doubtful fit are tried before the tail is cut. */
const PROBES: u32 = 8;

/** Lives at the start of `allocatorBytes(maxAllocations)` bytes. Not thread-safe. Units are the caller's. */
@unmanaged export class Allocator {
  size: u64;
  usedSize: u64;
  allocationCount: u32;
  /** May be raised once the bookkeeping has room for it. */
  maxAllocations: u32;
  /** Ids from here on were never used, and their memory is untouched. */
  rangeCount: u32;
  private firstSpare: u32;
  /** Bit w is set when word w of the bin bitmap is not zero. */
  private filledWords: u32;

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
      id = this.search(size, mask);
      if (!id) return 0;
    }
    return this.carve(id, size, mask);
  }

  /** Allocates at the first aligned offset of a free range, where the request must fit. */
  allocateIn(freeRange: u32, size: u64, alignment: u64): u32 {
    return this.carve(freeRange, size, alignment - 1);
  }

  free(range: u32): void {
    this.allocationCount--;
    this.usedSize -= this.at(range).size;
    this.release(range);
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
    const excess = used.size - size, id = used.after;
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

  /** Moves a used range to the start of the hole just before it, if there is one. Its id stays; its alignment may not. */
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
    this.release(id);
  }

  /** Checks every invariant. Ends, and stays inside the bookkeeping, whatever the links hold. */
  validate(): bool {
    const count = this.rangeCount;
    if (count <= TAIL || <u64>count > (<u64>this.maxAllocations + 1) * 2 || this.isHole(EDGE) || this.isHole(TAIL)) return false;
    let end: u64 = 0, usedSize: u64 = 0, used: u32 = 0, holes: u32 = 0, spares: u32 = 0;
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
    return end == this.size && usedSize == this.usedSize && used == this.allocationCount && used <= this.maxAllocations
      && this.at(TAIL).after == EDGE && !this.at(EDGE).size && used + holes + spares + 2 == count && this.binsHold(holes);
  }

  private binsHold(holes: u32): bool {
    for (let bin: u32 = 0; bin < BIN_COUNT; bin++) {
      const word = this.word(bin >> 6);
      if (((word >> bin) & 1) != <u64>(this.head(bin) != 0) || ((this.filledWords >> (bin >> 6)) & 1) != <u32>(word != 0)) return false;
      let link = HEADS + bin * 4;
      for (let id = this.head(bin); id; id = this.at(id).binNext) {
        if (id >= this.rangeCount || !holes--) return false;
        const hole = this.at(id);
        if (!hole.size || hole.binLink != link || Range.binOf(hole.size) != bin) return false;
        link = Range.binNextLink(id);
      }
    }
    return !holes && !(this.filledWords >> WORD_COUNT);
  }

  /** Looks at a few holes that may fit, then one that must, then the tail. Only before failing does it look at them all. */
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

  /** The first bin from `bin` on that has a hole; otherwise bin 0, which never has one. */
  @inline private filledBinFrom(bin: u32): u32 {
    const bits = this.word(bin >> 6) >> bin;
    if (bits) return bin + <u32>ctz(bits);
    const words = this.filledWords & (<u32>-2 << (bin >> 6));
    return words ? (ctz(words) << 6) + <u32>ctz(this.word(ctz(words))) : 0;
  }

  /** Takes `size` aligned units from a free range, and lists what is left on either side. */
  @inline private carve(id: u32, size: u64, mask: u64): u32 {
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

  /** Turns an unlisted range into free space, merged with its free neighbours. */
  @inline private release(id: u32): void {
    const range = this.at(id);
    const before = range.before, after = range.after;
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

  /** Makes the first `size` units of an unlisted range into a new used range. */
  @inline private splitFront(id: u32, size: u64): u32 {
    let frontId = this.firstSpare;
    if (frontId) this.firstSpare = this.at(frontId).binNext;
    else frontId = this.rangeCount++;
    const range = this.at(id), front = this.at(frontId);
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
    front.size = 0;
    front.binNext = this.firstSpare;
    this.firstSpare = frontId;
  }

  @inline private list(id: u32): void {
    const hole = this.at(id);
    const bin = Range.binOf(hole.size);
    const next = this.head(bin);
    hole.binNext = next;
    hole.binLink = HEADS + bin * 4;
    this.setBinLink(next, Range.binNextLink(id));
    store<u32>(changetype<usize>(this) + bin * 4, id, HEADS);
    this.setWord(bin >> 6, this.word(bin >> 6) | (<u64>1 << bin));
    this.filledWords |= 1 << (bin >> 6);
  }

  /** Has no branch: whether a bin empties is as good as random. */
  @inline private unlist(id: u32): void {
    const hole = this.at(id);
    const link = hole.binLink, next = hole.binNext;
    hole.binLink = 0;
    store<u32>(changetype<usize>(this) + link, next);
    this.setBinLink(next, link);
    const emptied = <u32>(link < RANGES) & <u32>(next == 0);
    const bin = ((link - HEADS) >> 2) & -emptied;
    const word = this.word(bin >> 6) ^ (<u64>emptied << bin);
    this.setWord(bin >> 6, word);
    this.filledWords &= ~(<u32>(word == 0) << (bin >> 6));
  }

  /** EDGE's link stays 0. */
  @inline private setBinLink(id: u32, link: u32): void {
    this.at(id).binLink = link & -<u32>(id != EDGE);
  }

  @inline private join(before: u32, after: u32): void {
    this.at(before).after = after;
    this.at(after).before = before;
  }

  @inline private isHole(id: u32): bool {
    return this.at(id).binLink != 0;
  }

  @inline private at(id: u32): Range {
    return changetype<Range>(changetype<usize>(this) + RANGES + id * RANGE_BYTES);
  }

  @inline private head(bin: u32): u32 {
    return load<u32>(changetype<usize>(this) + bin * 4, HEADS);
  }

  @inline private word(index: u32): u64 {
    return load<u64>(changetype<usize>(this) + index * 8, WORDS);
  }

  @inline private setWord(index: u32, bits: u64): void {
    store<u64>(changetype<usize>(this) + index * 8, bits, WORDS);
  }
}
