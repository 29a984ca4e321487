// npm run demo:web -- --example webgpu        ?levels=7 makes four times the terrain
import { MiB, createDevice } from 'resheap';
import { createGpuResidency } from 'resheap/webgpu';
import { MAX_DETAIL, adaptDetail, cameraAt, chooseTiles } from './flight.js';
import { inMiB, show, showResidency } from './panel.js';
import { createRenderer } from './renderer.js';
import { createTerrain, generate } from './terrain.js';

const MEMORY_BUDGET = 24 * MiB;
const PANEL_MS = 150;
const [canvas, slider] = ['view', 'budget'].map((id) => document.getElementById(id));

async function requestGpuDevice() {
  if (!navigator.gpu) throw new Error('This browser has no WebGPU.');
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error('This browser has WebGPU, but offers no adapter for it.');
  return adapter.requestDevice().catch(({ message }) => {
    throw new Error(`The browser refused a GPU device: ${message}`);
  });
}

async function fly() {
  const gpuDevice = await requestGpuDevice();
  gpuDevice.onuncapturederror = ({ error }) => fail(error);
  const device = await createDevice({ budget: MEMORY_BUDGET });
  const gpu = await createGpuResidency(device, gpuDevice, { budget: slider.value * MiB, uploadBytesPerFrame: 2 * MiB });
  gpu.lost.then(fail);
  slider.oninput = () => gpu.setBudget(slider.value * MiB);

  const { root, tiles, bytes } = createTerrain(device, Number(new URLSearchParams(location.search).get('levels') ?? 6));
  await generate(gpu, gpuDevice, tiles, (share) => show('status', `Making the terrain: ${Math.round(100 * share)}%`));
  show('status', `${inMiB(bytes)} of terrain in ${tiles.length} tiles, streamed from disk to memory to the GPU.`);

  const render = createRenderer(gpuDevice, canvas);
  const start = performance.now();
  for (let detail = MAX_DETAIL, shownAt = 0; ;) {
    const now = await new Promise(requestAnimationFrame);
    // A slow GPU is not given more than it can draw.
    if (gpu.stats().framesInFlight > 1) continue;
    if (canvas.width !== innerWidth || canvas.height !== innerHeight)
      [canvas.width, canvas.height] = [innerWidth, innerHeight];
    const camera = cameraAt((now - start) / 1000);
    const frame = gpu.beginFrame();
    const chosen = chooseTiles(frame, root, camera, detail);
    // While the budget is being lowered, even the coarsest tile may be away. The last picture then stays.
    frame.submit(chosen.length ? [render(camera, chosen)] : []);
    detail = adaptDetail(detail, gpu.stats());
    if (now - shownAt < PANEL_MS) continue;
    showResidency({ device, gpu, tiles, chosen, camera, detail: detail / MAX_DETAIL });
    shownAt = now;
  }
}

function fail({ message }) {
  show('status', 'The flight has stopped.');
  show('failure', message);
  document.getElementById('failure').hidden = false;
  slider.disabled = true;
}

fly().catch(fail);
