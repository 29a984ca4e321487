// The allocator's holes, listed by size, with a two-level bitmap of the lists that are not empty.
import { BIN_COUNT, EDGE, HEADS, RANGES, RANGE_BYTES, Range, WORDS, WORD_COUNT } from './layout';

@unmanaged
export class Bins {
  /** Bit w is set when word w of the bin bitmap is not zero. */
  private filledWords: u32;

  @inline protected at(id: u32): Range {
    return changetype<Range>(changetype<usize>(this) + RANGES + id * RANGE_BYTES);
  }

  @inline protected head(bin: u32): u32 {
    return load<u32>(changetype<usize>(this) + bin * 4, HEADS);
  }

  /** The first bin from `bin` on that has a hole; otherwise bin 0, which never has one. */
  @inline protected filledBinFrom(bin: u32): u32 {
    const bits = this.word(bin >> 6) >> bin;
    if (bits) return bin + <u32>ctz(bits);
    const words = this.filledWords & ((<u32>-2) << (bin >> 6));
    return words ? (ctz(words) << 6) + <u32>ctz(this.word(ctz(words))) : 0;
  }

  @inline protected list(id: u32): void {
    const hole = this.at(id);
    const bin = Range.binOf(hole.size);
    const next = this.head(bin);
    hole.binNext = next;
    hole.binLink = HEADS + bin * 4;
    this.setBinLink(next, Range.binNextLink(id));
    store<u32>(changetype<usize>(this) + bin * 4, id, HEADS);
    this.setWord(bin >> 6, this.word(bin >> 6) | ((<u64>1) << bin));
    this.filledWords |= 1 << (bin >> 6);
  }

  /** Has no branch: whether a bin empties is as good as random. */
  @inline protected unlist(id: u32): void {
    const hole = this.at(id);
    const link = hole.binLink,
      next = hole.binNext;
    hole.binLink = 0;
    store<u32>(changetype<usize>(this) + link, next);
    this.setBinLink(next, link);
    const emptied = (<u32>(link < RANGES)) & (<u32>(next == 0));
    const bin = ((link - HEADS) >> 2) & -emptied;
    const word = this.word(bin >> 6) ^ ((<u64>emptied) << bin);
    this.setWord(bin >> 6, word);
    this.filledWords &= ~((<u32>(word == 0)) << (bin >> 6));
  }

  @inline protected isHole(id: u32): bool {
    return this.at(id).binLink != 0;
  }

  protected emptyBins(): void {
    this.filledWords = 0;
    memory.fill(changetype<usize>(this) + WORDS, 0, RANGES - WORDS);
  }

  /** Whether the lists and the bitmap agree, and hold just this many holes. */
  protected binsHold(holes: u32, rangeCount: u32): bool {
    for (let bin: u32 = 0; bin < BIN_COUNT; bin++) {
      const word = this.word(bin >> 6);
      if (
        ((word >> bin) & 1) != <u64>(this.head(bin) != 0) ||
        ((this.filledWords >> (bin >> 6)) & 1) != <u32>(word != 0)
      ) {
        return false;
      }
      let link = HEADS + bin * 4;
      for (let id = this.head(bin); id; id = this.at(id).binNext) {
        if (id >= rangeCount || !holes--) return false;
        const hole = this.at(id);
        if (!hole.size || hole.binLink != link || Range.binOf(hole.size) != bin) return false;
        link = Range.binNextLink(id);
      }
    }
    return !holes && !(this.filledWords >> WORD_COUNT);
  }

  /** EDGE's link stays 0. */
  @inline private setBinLink(id: u32, link: u32): void {
    this.at(id).binLink = link & -(<u32>(id != EDGE));
  }

  @inline private word(index: u32): u64 {
    return load<u64>(changetype<usize>(this) + index * 8, WORDS);
  }

  @inline private setWord(index: u32, bits: u64): void {
    store<u64>(changetype<usize>(this) + index * 8, bits, WORDS);
  }
}
