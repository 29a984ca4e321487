// npm run demo:web -- --example webgpu
import { KiB } from 'resheap';
import { GRID, createScene } from './scene.js';

const caption = document.querySelector('p');
const randomBelow = (limit) => Math.floor(Math.random() * limit);

async function animate(gpu) {
  const format = navigator.gpu.getPreferredCanvasFormat();
  const context = document.querySelector('canvas').getContext('webgpu');
  context.configure({ device: gpu, format });
  const scene = await createScene(gpu, format);
  const replace = (cell) =>
    scene.setStar(cell, 3 + randomBelow(10), 0.3 + 0.7 * Math.random(), 0.3 + (0.6 * cell) / GRID ** 2);
  for (let cell = 0; cell < GRID ** 2; cell++) replace(cell);

  for (let moved = 0; ;) {
    const seconds = (await new Promise(requestAnimationFrame)) / 1000;
    replace(randomBelow(GRID ** 2));
    moved += scene.meshes.compact();
    await scene.draw(
      () => context.getCurrentTexture(),
      (cell) => [seconds + cell, 0.6 + 0.4 * Math.sin(seconds + (cell % GRID) / 4)],
    );
    const { allocationCount, usedBytes } = scene.meshes.stats();
    const kib = Math.round(usedBytes / KiB);
    caption.textContent = `${allocationCount} meshes take ${kib} KiB of one buffer. ${moved} moves have closed its gaps.`;
  }
}

const adapter = await navigator.gpu?.requestAdapter();
if (adapter) await animate(await adapter.requestDevice());
else caption.textContent = 'This browser has no WebGPU.';
