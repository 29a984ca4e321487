// Makes a mountain range: ridged gradient noise, cut by gullies and cliffs. Heights are in cell widths.

/** Wavelengths of the largest ridges across the map. */
const RANGES: f32 = 2.1;
/** The height of the largest ridges over their wavelength. */
const RELIEF: f32 = 0.23;
const LAKE_LEVEL: f32 = 0.16;
const SEED = 33;
/** The distance over which the slope is measured, in wavelengths. */
const SLOPE_STEP: f32 = 0.01;
const GULLY_DEPTH: f32 = 0.25;
const GULLY_OCTAVES = 5;
/** Layers of hard rock in a height of RELIEF. */
const STRATA: f32 = 8;

@inline
function times(a: v128, b: f32): v128 {
  return f32x4.mul(a, f32x4.splat(b));
}

@inline
function plus(a: v128, b: f32): v128 {
  return f32x4.add(a, f32x4.splat(b));
}

@inline
function mix(a: v128, b: v128, share: v128): v128 {
  return f32x4.add(a, f32x4.mul(f32x4.sub(b, a), share));
}

@inline
function saturate(a: v128): v128 {
  return f32x4.pmin(f32x4.pmax(a, f32x4.splat(0)), f32x4.splat(1));
}

/** A vector's components, once it is turned by about 37 degrees. */
@inline
function turnedX(x: v128, y: v128): v128 {
  return f32x4.sub(times(x, 0.8), times(y, 0.6));
}

@inline
function turnedY(x: v128, y: v128): v128 {
  return f32x4.add(times(x, 0.6), times(y, 0.8));
}

@inline
function ease(t: v128): v128 {
  return f32x4.mul(f32x4.mul(t, t), plus(times(t, -2), 3));
}

/** The height at an offset from a lattice point, on a plane whose slope is a hash of that point. */
@inline
function plane(key: v128, dx: v128, dy: v128): v128 {
  const hash = i32x4.mul(v128.xor(key, i32x4.shr_u(key, 15)), i32x4.splat(0x2c1b3c6d));
  const other = i32x4.shl(v128.xor(hash, i32x4.shr_u(hash, 13)), 16);
  return f32x4.add(f32x4.mul(f32x4.convert_i32x4_s(hash), dx), f32x4.mul(f32x4.convert_i32x4_s(other), dy));
}

/** Gradient noise, within about ±1. */
function noise(x: v128, y: v128, seed: i32): v128 {
  const stepX = i32x4.splat(0x27d4eb2f),
    stepY = i32x4.splat(0x165667b1);
  const floorX = f32x4.floor(x),
    floorY = f32x4.floor(y);
  const dx = f32x4.sub(x, floorX),
    dy = f32x4.sub(y, floorY);
  // Adding 1.5 * 2^23 leaves a whole number in the low bits.
  const column = i32x4.mul(plus(floorX, 12582912), stepX),
    row = i32x4.mul(plus(floorY, 12582912), stepY);
  const north = i32x4.add(i32x4.add(column, row), i32x4.splat(seed * 0x3c6ef372)),
    south = i32x4.add(north, stepY);
  const eastward = ease(dx);
  const top = mix(plane(north, dx, dy), plane(i32x4.add(north, stepX), plus(dx, -1), dy), eastward);
  const bottom = mix(
    plane(south, dx, plus(dy, -1)),
    plane(i32x4.add(south, stepX), plus(dx, -1), plus(dy, -1)),
    eastward,
  );
  return times(mix(top, bottom, ease(dy)), 1.6 / 2147483648.0);
}

/** The ranges before any gully is cut. */
function massif(x: v128, y: v128): v128 {
  const broad = noise(times(x, 0.65), times(y, 0.65), SEED);
  const fold = noise(turnedX(x, y), turnedY(x, y), SEED + 1);
  const crest = f32x4.sub(f32x4.splat(1), f32x4.sqrt(plus(f32x4.mul(fold, fold), 0.06)));
  const spurs = noise(times(x, 2.6), times(y, 2.6), SEED + 2);
  return f32x4.add(f32x4.add(times(broad, 0.6), times(f32x4.mul(crest, crest), 1.15)), times(spurs, 0.24));
}

/** Close to the cosine of so many turns. */
@inline
function wave(turns: v128): v128 {
  return plus(times(ease(times(f32x4.abs(f32x4.sub(turns, f32x4.nearest(turns))), 2)), -2), 1);
}

/**
 * Waves that travel along (acrossX, acrossY), starting afresh at each lattice point so that they can follow a bending
 * slope.
 */
function ripples(x: v128, y: v128, acrossX: v128, acrossY: v128, phase: v128): v128 {
  const dx = f32x4.sub(x, f32x4.floor(x)),
    dy = f32x4.sub(y, f32x4.floor(y));
  const north = f32x4.add(f32x4.add(f32x4.mul(dx, acrossX), f32x4.mul(dy, acrossY)), phase),
    south = f32x4.sub(north, acrossY);
  const eastward = ease(dx);
  const top = mix(wave(north), wave(f32x4.sub(north, acrossX)), eastward);
  return mix(top, mix(wave(south), wave(f32x4.sub(south, acrossX)), eastward), ease(dy));
}

function heightAt(x: v128, y: v128): v128 {
  let height = massif(x, y);
  let slopeX = times(f32x4.sub(massif(plus(x, SLOPE_STEP), y), height), 1 / SLOPE_STEP);
  let slopeY = times(f32x4.sub(massif(x, plus(y, SLOPE_STEP)), height), 1 / SLOPE_STEP);

  // Gullies run down the slope. Each octave tilts that slope, so the next one branches off its flanks.
  let depth = times(saturate(plus(times(height, 0.8), 0.42)), GULLY_DEPTH);
  let frequency: f32 = 4.5;
  x = times(x, frequency);
  y = times(y, frequency);
  for (let octave = 0; octave < GULLY_OCTAVES; octave++, frequency *= 2) {
    // Each octave's lattice is turned, and the slope with it, so that no direction stands out.
    const turnedSlope = turnedX(slopeX, slopeY),
      turned = turnedX(x, y);
    slopeY = turnedY(slopeX, slopeY);
    slopeX = turnedSlope;
    y = plus(turnedY(x, y), 0.37);
    x = plus(turned, 0.71);
    const bump = noise(x, y, octave);
    const steepness = f32x4.sqrt(plus(f32x4.add(f32x4.mul(slopeX, slopeX), f32x4.mul(slopeY, slopeY)), 0.5));
    const acrossX = f32x4.div(slopeY, steepness),
      acrossY = f32x4.neg(f32x4.div(slopeX, steepness));
    const phase = times(bump, 0.3);
    const trough = f32x4.sqrt(plus(times(ripples(x, y, acrossX, acrossY, phase), -0.5), 0.502));
    height = f32x4.add(height, f32x4.mul(f32x4.sub(plus(times(bump, 0.4), 0.55), trough), depth));
    const tilt = f32x4.mul(ripples(x, y, acrossX, acrossY, plus(phase, 0.25)), times(depth, 2.4 * frequency));
    slopeX = f32x4.add(slopeX, f32x4.mul(tilt, acrossX));
    slopeY = f32x4.add(slopeY, f32x4.mul(tilt, acrossY));
    depth = times(depth, 0.45);
    x = times(x, 2);
    y = times(y, 2);
  }

  // In the lowlands, much of each layer's rise is one cliff, which erosion turns into scree.
  const layer = times(height, STRATA);
  const within = f32x4.sub(layer, f32x4.floor(layer));
  const cliff = f32x4.sub(saturate(plus(times(within, 24), -11.5)), within);
  height = f32x4.add(height, f32x4.mul(times(cliff, 0.4 / STRATA), saturate(plus(times(height, -4), 1.8))));
  return f32x4.pmax(plus(height, -LAKE_LEVEL), f32x4.splat(0));
}

/** Fills `count` cells of row `y` of a square map, from column `first` on. Every size shows the same landscape. */
export function raiseRun(cells: usize, y: u32, first: u32, count: u32, size: u32): void {
  const wavelength = <f32>size / RANGES;
  for (let done: u32 = 0; done < count; done += 4) {
    const columns = plus(f32x4(0, 1, 2, 3), <f32>(first + done));
    let heights = times(
      heightAt(times(columns, 1 / wavelength), f32x4.splat(<f32>y / wavelength)),
      RELIEF * wavelength,
    );
    for (let left = min(4, count - done); left; left--, cells += 4) {
      v128.store32_lane(cells, heights, 0);
      heights = f32x4.shuffle(heights, heights, 1, 2, 3, 0);
    }
  }
}
