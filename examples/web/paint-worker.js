// Shades the sketch of the terrain, away from the main thread.
import { NATURAL_TALUS, shade } from '../../dist/demo/index.js';

let before;

onmessage = ({ data: { sketch, isFresh } }) => {
  const now = { ...sketch, heights: sketch.heights.slice() };
  if (isFresh) before = now;
  const pixels = shade(before, now, NATURAL_TALUS);
  postMessage({ value: new ImageData(pixels, sketch.width) }, [pixels.buffer]);
};
