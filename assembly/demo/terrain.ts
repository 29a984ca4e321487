// Makes a mountain range: ridged gradient noise, cut into cliffs and benches. Heights are in cell widths.

/** Wavelengths of the largest ridges across the map. */
const RANGES: f32 = 3.4;
/** The height of the largest ridges over their wavelength. */
const RELIEF: f32 = 0.19;
const LACUNARITY: f32 = 2.03;
const PERSISTENCE: f32 = 0.53;
/** Layers of hard rock in a height of RELIEF. */
const STRATA: f32 = 4;

@inline function times(a: v128, b: f32): v128 {
  return f32x4.mul(a, f32x4.splat(b));
}

@inline function plus(a: v128, b: f32): v128 {
  return f32x4.add(a, f32x4.splat(b));
}

@inline function mix(a: v128, b: v128, share: v128): v128 {
  return f32x4.add(a, f32x4.mul(f32x4.sub(b, a), share));
}

@inline function saturate(a: v128): v128 {
  return f32x4.pmin(f32x4.pmax(a, f32x4.splat(0)), f32x4.splat(1));
}

@inline function ease(t: v128): v128 {
  return f32x4.mul(f32x4.mul(t, t), plus(times(t, -2), 3));
}

/** The height at an offset from a lattice point, on a plane whose slope is a hash of that point. */
@inline function plane(key: v128, dx: v128, dy: v128): v128 {
  const hash = i32x4.mul(v128.xor(key, i32x4.shr_u(key, 15)), i32x4.splat(0x2c1b3c6d));
  const other = i32x4.shl(v128.xor(hash, i32x4.shr_u(hash, 13)), 16);
  return f32x4.add(f32x4.mul(f32x4.convert_i32x4_s(hash), dx), f32x4.mul(f32x4.convert_i32x4_s(other), dy));
}

/** Gradient noise, within about ±1. */
function noise(x: v128, y: v128, seed: i32): v128 {
  const stepX = i32x4.splat(0x27d4eb2f), stepY = i32x4.splat(0x165667b1);
  const floorX = f32x4.floor(x), floorY = f32x4.floor(y);
  const dx = f32x4.sub(x, floorX), dy = f32x4.sub(y, floorY);
  // Adding 1.5 * 2^23 leaves a whole number in the low bits.
  const column = i32x4.mul(plus(floorX, 12582912), stepX), row = i32x4.mul(plus(floorY, 12582912), stepY);
  const north = i32x4.add(i32x4.add(column, row), i32x4.splat(seed * 0x3c6ef372)), south = i32x4.add(north, stepY);
  const eastward = ease(dx);
  const top = mix(plane(north, dx, dy), plane(i32x4.add(north, stepX), plus(dx, -1), dy), eastward);
  const bottom = mix(plane(south, dx, plus(dy, -1)), plane(i32x4.add(south, stepX), plus(dx, -1), plus(dy, -1)), eastward);
  return times(mix(top, bottom, ease(dy)), 1.6 / 2147483648.0);
}

function heightAt(x: v128, y: v128, octaves: i32): v128 {
  const bendX = noise(times(x, 1.7), times(y, 1.7), 101), bendY = noise(times(x, 1.7), times(y, 1.7), 102);
  x = f32x4.add(x, times(bendX, 0.05));
  y = f32x4.add(y, times(bendY, 0.05));
  let height = times(noise(times(x, 0.6), times(y, 0.6), 103), 0.75);
  // Each octave is damped by the one before, so crests are rough and valleys smooth.
  let weight = f32x4.splat(1);
  let amplitude: f32 = 1;
  for (let octave = 0; octave < octaves; octave++, amplitude *= PERSISTENCE) {
    const crest = f32x4.sub(f32x4.splat(1), f32x4.abs(noise(x, y, octave + 7)));
    const ridge = f32x4.mul(f32x4.mul(crest, crest), weight);
    height = f32x4.add(height, times(ridge, amplitude));
    weight = saturate(plus(times(ridge, 1.3), 0.1));
    const turned = f32x4.sub(times(x, 0.8 * LACUNARITY), times(y, 0.6 * LACUNARITY));
    y = plus(f32x4.add(times(x, 0.6 * LACUNARITY), times(y, 0.8 * LACUNARITY)), 0.37);
    x = plus(turned, 0.71);
  }
  // In the lowlands most of a layer's rise is one cliff, which erosion turns into scree.
  const layer = f32x4.add(times(height, STRATA), bendX);
  const within = f32x4.sub(layer, f32x4.floor(layer));
  const cliff = f32x4.sub(saturate(plus(times(within, 16), -7.5)), within);
  return f32x4.add(height, f32x4.mul(times(cliff, 0.5 / STRATA), saturate(plus(times(height, -2.2), 1.7))));
}

/** Fills `count` rows, from row `first` on, of a square map. Every size shows the same landscape. */
export function raiseRows(rows: usize, first: u32, count: u32, size: u32): void {
  const wavelength = <f32>size / RANGES;
  const octaves = max(1, 27 - <i32>clz(size));
  for (let y = first; y < first + count; y++) {
    for (let x: u32 = 0; x < size; x += 4) {
      const columns = plus(f32x4(0, 1, 2, 3), <f32>x);
      let heights = times(heightAt(times(columns, 1 / wavelength), f32x4.splat(<f32>y / wavelength), octaves), RELIEF * wavelength);
      for (let left = min(4, size - x); left; left--, rows += 4) {
        v128.store32_lane(rows, heights, 0);
        heights = f32x4.shuffle(heights, heights, 1, 2, 3, 0);
      }
    }
  }
}
