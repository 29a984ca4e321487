// Shades sketches of the terrain, away from the main thread. Each shows what has changed since the first.
import { NATURAL_TALUS, shade } from '../../dist/demo/index.js';

let first;

onmessage = ({ data: sketch }) => {
  const pixels = shade((first ??= sketch), sketch, NATURAL_TALUS);
  postMessage(new ImageData(pixels, sketch.width), [pixels.buffer]);
};
