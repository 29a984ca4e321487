/** A sequence of accesses to objects numbered from 1. */
@unmanaged
export class Trace {
  length: u32;
  objectCount: u32;
  /** One u32 for each access. */
  ids: usize;
  /** One f64 for each id from 0. */
  sizes: usize;

  @inline idAt(index: u32): u32 {
    return load<u32>(this.ids + <usize>index * 4);
  }

  @inline sizeOf(id: u32): u64 {
    return <u64>load<f64>(this.sizes + <usize>id * 8);
  }
}
