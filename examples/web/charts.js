import { MiB } from 'resheap';

const colourOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * Returns a function that draws each tile's place level with its rows of the terrain, and moves older columns to the
 * right.
 */
export function residencyMap(canvas, tileCount) {
  const [NOW, GAP, PAST] = [24, 2, 200];
  Object.assign(canvas, { width: NOW + GAP + PAST, height: tileCount });
  const context = canvas.getContext('2d');
  const colours = Object.fromEntries(['leased', 'memory', 'store', 'page'].map((name) => [name, colourOf(name)]));
  const history = new OffscreenCanvas(PAST, tileCount).getContext('2d');
  const fade = context.createLinearGradient(NOW, 0, canvas.width, 0);
  fade.addColorStop(0, `${colours.page}30`);
  fade.addColorStop(1, `${colours.page}b0`);
  history.fillStyle = colours.store;
  history.fillRect(0, 0, PAST, tileCount);

  return (places) => {
    history.drawImage(history.canvas, 1, 0);
    places.forEach((place, index) => {
      history.fillStyle = context.fillStyle = colours[place];
      history.fillRect(0, index, 1, 1);
      context.fillRect(0, index, NOW, 1);
    });
    context.drawImage(history.canvas, NOW + GAP, 0);
    context.fillStyle = fade;
    context.fillRect(NOW + GAP, 0, PAST, tileCount);
    context.fillStyle = colours.page;
    context.fillRect(NOW, 0, GAP, tileCount);
  };
}

export const formatRate = (bytesPerSecond) => `${Math.round(bytesPerSecond / MiB).toLocaleString('en-US')} MiB/s`;

/**
 * Returns a function that adds a sample of `{ in, out }` bytes a second. Reads rise from the middle line, and writes
 * hang from it.
 */
export function rateChart(canvas) {
  const SAMPLES = 60;
  const context = canvas.getContext('2d');
  const samples = [];

  return (sample) => {
    if (samples.push(sample) > SAMPLES) samples.shift();
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    const peak = Math.max(MiB, ...samples.flatMap(Object.values));
    const step = width / SAMPLES;
    context.fillStyle = colourOf('line');
    context.fillRect(0, height / 2 - 0.5, width, 1);
    for (const [name, direction] of [
      ['in', -1],
      ['out', 1],
    ]) {
      context.fillStyle = colourOf(name);
      samples.forEach((rates, index) => {
        const length = (rates[name] / peak) * (height / 2 - 1);
        context.fillRect(
          width - (samples.length - index) * step,
          height / 2 + direction,
          step - 1.5,
          direction * length,
        );
      });
    }
  };
}
