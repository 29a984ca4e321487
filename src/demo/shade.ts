// Paints a relief map: colour by height and by what erosion did, lit by a low sun in the north-west.
import { NATURAL_TALUS } from './erosion.js';
import type { Overview } from './survey.js';

type Colour = readonly [red: number, green: number, blue: number];

/** From the lowest ground to the highest. */
const GROUND: readonly Colour[] = [
  [70, 104, 70],
  [98, 124, 72],
  [134, 140, 84],
  [146, 132, 100],
  [132, 120, 112],
  [140, 134, 134],
];
const ROCK: Colour = [132, 108, 94];
const SCREE: Colour = [214, 192, 158];
const SNOW: Colour = [214, 212, 208];
const WATER: Colour = [44, 98, 122];
const SUNLIGHT: Colour = [1, 0.9, 0.74];
const SKYLIGHT: Colour = [0.42, 0.5, 0.66];
/** The tangent of the sun's elevation. */
const SUN_SLOPE = 0.6;

function ramp(from: number, to: number, value: number): number {
  return Math.min(1, Math.max(0, (value - from) / (to - from)));
}

function mix(from: number, to: number, share: number): number {
  return from + (to - from) * share;
}

function rangeOf(heights: Float32Array): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (let at = 0; at < heights.length; at++) {
    if (heights[at] < low) low = heights[at];
    if (heights[at] > high) high = heights[at];
  }
  return [low, high];
}

/**
 * Returns RGBA pixels of `after`, with scree where it stands above `before`. Level ground at the lowest height is
 * water, and cells without data are transparent.
 */
export function shade(before: Overview, after: Overview, talus: number): Uint8ClampedArray<ArrayBuffer> {
  const { heights, width, height, scale } = after;
  const pixels = new Uint8ClampedArray(heights.length * 4);
  const [low, high] = rangeOf(heights);
  // Whatever the unit of height, a slope at the talus is drawn at the angle of real scree.
  const pixelWidth = (scale * talus) / NATURAL_TALUS;
  // The height of the shadows' upper edge, along each diagonal from the sun.
  const shadows = new Float64Array(width + height).fill(-Infinity);

  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const here = heights[at];
      const diagonal = x - y + height;
      const shadow = shadows[diagonal] - SUN_SLOPE * Math.SQRT2 * pixelWidth;
      shadows[diagonal] = here > shadow ? here : shadow;
      if (Number.isNaN(here)) continue;

      const west = (x > 0 && heights[at - 1] - here) || 0;
      const east = (x + 1 < width && heights[at + 1] - here) || 0;
      const north = (y > 0 && heights[at - width] - here) || 0;
      const south = (y + 1 < height && heights[at + width] - here) || 0;
      const slopeX = (east - west) / (2 * pixelWidth);
      const slopeY = (south - north) / (2 * pixelWidth);
      const steepness = Math.sqrt(slopeX * slopeX + slopeY * slopeY);
      const upward = 1 / Math.sqrt(1 + steepness * steepness);
      const facing = (upward * ((slopeX + slopeY) * Math.SQRT1_2 + SUN_SLOPE)) / Math.sqrt(1 + SUN_SLOPE * SUN_SLOPE);
      const sun = 1.05 * Math.max(0, facing) * (1 - 0.85 * ramp(0, 4 * pixelWidth, shadow - here));
      const sky = mix(0.55, 1.05, upward) * mix(1.15, 0.85, ramp(-1, 1, (west + east + north + south) / pixelWidth));

      const altitude = high > low ? (here - low) / (high - low) : 0;
      const band = Math.min(GROUND.length - 2, Math.floor(altitude * (GROUND.length - 1)));
      const withinBand = altitude * (GROUND.length - 1) - band;
      const deposit = (here - before.heights[at]) / talus;
      const rock = 0.85 * Math.max(ramp(0.75, 1.3, steepness), ramp(0.2, 2.5, -deposit));
      const scree = 0.9 * ramp(0.05, 1.2, deposit);
      const snow = ramp(0.5, 0.56, altitude - 0.17 * steepness);
      const isWater = here === low && !(west || east || north || south);
      for (let channel = 0; channel < 3; channel++) {
        const ground = mix(GROUND[band][channel], GROUND[band + 1][channel], withinBand);
        const land = mix(mix(mix(ground, ROCK[channel], rock), SCREE[channel], scree), SNOW[channel], snow);
        pixels[at * 4 + channel] =
          (isWater ? WATER[channel] : land) * (sun * SUNLIGHT[channel] + sky * SKYLIGHT[channel]);
      }
      pixels[at * 4 + 3] = 255;
    }
  }
  return pixels;
}
