import { describe, expect, test } from 'vitest';
import { expectSoundRun } from '../webgpu/expectations.js';
import { launchChromium } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const EXAMPLE = { directory: new URL('../../examples/webgpu/', import.meta.url), path: '?levels=4' };
const eventually = (read) => expect.poll(read, { timeout: 30_000 });

describe('WebGPU in Chromium', () => {
  const { open } = useBrowser(() => launchChromium({ webgpu: true }));

  test.each([
    ['an isolated page', 'run', {}, 1],
    ['a page that is not isolated', 'run', { headers: {} }, 2],
    ['a worker', 'runInWorker', { headers: {} }, 3],
  ])('shaders and the CPU write under both budgets, in %s', async (_, how, options, seed) => {
    expectSoundRun(await (await open(options))[how]('runGpuModel', seed, 400));
  });

  test('the example flies, keeps to its slider, and tells when the GPU is lost', async () => {
    const { page } = await open(EXAMPLE);
    await page.setViewportSize({ width: 480, height: 270 });
    await page.addInitScript(() => {
      const { requestDevice } = GPUAdapter.prototype;
      GPUAdapter.prototype.requestDevice = async function () {
        return (globalThis.gpuDevice = await requestDevice.call(this));
      };
    });
    await page.reload();
    await eventually(async () => Number(await page.textContent('#tiles'))).toBeGreaterThan(20);
    await page.fill('#budget', '2');
    await eventually(() => page.textContent('#used')).toMatch(/^[12]\.\d MiB of 2.0 MiB/);
    await eventually(async () => parseInt(await page.textContent('#detail'))).toBeLessThan(100);
    expect(await page.textContent('#failure')).toBe('');
    await page.evaluate(() => globalThis.gpuDevice.destroy());
    await eventually(() => page.textContent('#failure')).toContain('The GPUDevice was lost');
  });

  test.each([
    ['no WebGPU', () => delete Navigator.prototype.gpu],
    ['no adapter', () => (navigator.gpu.requestAdapter = async () => null)],
    ['refused a GPU device', () => (GPUAdapter.prototype.requestDevice = () => Promise.reject(new Error('no')))],
  ])('the example says so: %s', async (words, sabotage) => {
    const { page } = await open(EXAMPLE);
    await page.addInitScript(sabotage);
    await page.reload();
    await eventually(() => page.textContent('#failure')).toContain(words);
  });
});
