// The map of where the tiles are, and the figures beside it.
import { MiB } from 'resheap';

export const show = (id, text) => (document.getElementById(id).textContent = text);
export const inMiB = (bytes) => `${(bytes / MiB).toFixed(bytes < 10 * MiB ? 1 : 0)} MiB`;

const colourOf = (name) => getComputedStyle(document.querySelector(`.${name}`)).getPropertyValue('--swatch');

/** Each leaf is filled by where it is. What is drawn is outlined, at whichever level. */
function drawMap(gpu, tiles, chosen, camera) {
  const context = document.getElementById('map').getContext('2d');
  const side = context.canvas.width;
  const colours = Object.fromEntries(['drawn', 'gpu', 'memory', 'store'].map((name) => [name, colourOf(name)]));
  const boxOf = ({ x, y, width }) => [x * side + 1, (1 - y - width) * side + 1, width * side - 2, width * side - 2];
  context.clearRect(0, 0, side, side);
  for (const tile of tiles.filter(({ children }) => !children.length)) {
    context.fillStyle = gpu.has(tile.chunk) ? colours.gpu : (colours[tile.chunk.residency.location] ?? colours.store);
    context.fillRect(...boxOf(tile));
  }
  context.lineWidth = 2;
  context.strokeStyle = colours.drawn;
  for (const { tile } of chosen) context.strokeRect(...boxOf(tile));
  context.fillStyle = '#fff';
  context.translate(camera.x * side, (1 - camera.y) * side);
  context.rotate(-camera.heading);
  context.fill(new Path2D('M 16 0 L -11 11 L -5 0 L -11 -11 Z'));
  context.resetTransform();
}

export function showResidency({ device, gpu, tiles, chosen, camera, detail }) {
  const stats = gpu.stats();
  const inMemory = tiles.reduce((sum, { chunk }) => sum + chunk.residency.bytesInMemory, 0);
  drawMap(gpu, tiles, chosen, camera);
  show('budget-text', inMiB(stats.budget));
  show('used', `${inMiB(stats.usedBytes)} of ${inMiB(stats.allocatedBytes)}`);
  show('in-memory', `${inMiB(inMemory)} of ${inMiB(device.queryVideoMemoryInfo().budget)}`);
  show('pressure', `${Math.round(100 * stats.pressure)}%`);
  show('detail', `${Math.round(100 * detail)}%`);
  show('tiles', chosen.length);
  show('uploaded', inMiB(stats.bytesUploaded));
  show('evictions', stats.evictions);
}
