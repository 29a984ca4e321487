// The bytes that a box of texels takes, so that two boxes side by side are not thought to meet.

type Triple = readonly number[];

/** In bytes along x. */
export interface Box {
  readonly origin: Triple;
  readonly extent: Triple;
  /** Both 0 if the layout is tiled, which scatters the box's bytes over its whole subresource. */
  readonly rowPitch: number;
  readonly slicePitch: number;
}

/** Bytes [begin, end) or, with a box, only its rows among them. */
export interface Bytes {
  readonly begin: number;
  readonly end: number;
  readonly box?: Box;
}

export const BOX_NUMBERS = 8;

const NO_BOX = new Float64Array(BOX_NUMBERS);

export const numbersOfBox = (box?: Box): ArrayLike<number> =>
  box ? [...box.extent, ...box.origin, box.rowPitch, box.slicePitch] : NO_BOX;

export function boxAt(n: Float64Array, at: number): Box | undefined {
  if (!n[at]) return undefined;
  const [extent, origin] = [at, at + 3].map((first) => [n[first], n[first + 1], n[first + 2]]);
  return { extent, origin, rowPitch: n[at + 6], slicePitch: n[at + 7] };
}

/** `whole` is the subresource or footprint. A box that leaves no gap comes back as a plain range. */
export function bytesOfBox(whole: Bytes, box: Box): Bytes {
  const { origin, extent, rowPitch, slicePitch } = box;
  const offsetOf = ([x, y, z]: Triple): number => x + y * rowPitch + z * slicePitch;
  const begin = whole.begin + (rowPitch && offsetOf(origin));
  const end = rowPitch ? begin + offsetOf([extent[0], extent[1] - 1, extent[2] - 1]) : whole.end;
  return { begin, end, box: extent[0] * extent[1] * extent[2] < end - begin ? box : undefined };
}

export const isScattered = ({ box }: Bytes): boolean => box?.rowPitch === 0;

/** The ranges that hold the bytes, in order. */
export function* runsOf(bytes: Bytes): Generator<[begin: number, end: number]> {
  const { begin, end, box } = bytes;
  if (!box || isScattered(bytes)) return yield [begin, end];
  for (let z = 0; z < box.extent[2]; z++) {
    for (let y = 0; y < box.extent[1]; y++) {
      const row = begin + y * box.rowPitch + z * box.slicePitch;
      yield [row, row + box.extent[0]];
    }
  }
}

/** The first byte of `a` that `b` may have too, or -1. `b`'s offsets plus `shift` are `a`'s. */
export function firstCommonByte(a: Bytes, b: Bytes, shift: number): number {
  if (Math.max(a.begin, b.begin + shift) >= Math.min(a.end, b.end + shift)) return -1;
  if (isScattered(a) && isScattered(b) && a.begin === b.begin + shift && a.end === b.end + shift) {
    const [p, q] = [a.box!, b.box!];
    const meets = (at: number, axis: number): boolean =>
      at < q.origin[axis] + q.extent[axis] && q.origin[axis] < at + p.extent[axis];
    return p.origin.every(meets) ? a.begin : -1;
  }
  const others = runsOf(b);
  let other = others.next();
  for (const [begin, end] of runsOf(a)) {
    while (!other.done && other.value[1] + shift <= begin) other = others.next();
    if (other.done) break;
    if (other.value[0] + shift < end) return Math.max(begin, other.value[0] + shift);
  }
  return -1;
}
