import { describe, expect, test } from 'vitest';
import { BROWSERS, launchChromium } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const example = (name) => new URL(`../../examples/${name}/`, import.meta.url);
const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const textOf = (page, selector) => page.evaluate((selector) => document.querySelector(selector).textContent, selector);

describe.each(BROWSERS)('the live page in %s', (_, launch) => {
  const { open } = useBrowser(launch);

  test('erodes the terrain, and pages more or less as the slider moves', async () => {
    const { page } = await open({ directory: example('web'), path: '?size=2048' });
    const numberIn = async (selector) => parseFloat((await textOf(page, selector)).replace(/[^\d.]/g, ''));
    const slideTo = (end) =>
      page.evaluate((end) => {
        const slider = document.querySelector('#budget');
        slider.value = slider[end];
        slider.dispatchEvent(new Event('input'));
      }, end);
    const picture = () =>
      page.evaluate(() => {
        const { data } = document.querySelector('#terrain').getContext('2d').getImageData(0, 0, 1024, 1024);
        return data.reduce((sum, value) => sum + value, 0);
      });

    await eventually(() => numberIn('#status')).toBeGreaterThan(0);
    const first = await picture();
    expect(first).toBeGreaterThan(255 * 1024 * 1024);
    await eventually(picture).not.toBe(first);

    await slideTo('min');
    await eventually(() => numberIn('#count-store')).toBeGreaterThanOrEqual(15);
    await eventually(() => numberIn('#share')).toBeGreaterThan(85);
    await eventually(() => numberIn('#rate-in')).toBeGreaterThan(0);
    await slideTo('max');
    await eventually(() => numberIn('#count-store')).toBe(0);
    await eventually(() => numberIn('#rate-in')).toBe(0);
    expect(await textOf(page, '#failure')).toBe('');
  });

  test('says which headers are missing', async () => {
    const { page } = await open({ directory: example('web'), headers: {} });
    await eventually(() => textOf(page, '#failure')).toContain('Cross-Origin-Embedder-Policy');
  });
});

describe('the WebGPU example', () => {
  const { open } = useBrowser(() => launchChromium({ webgpu: true }));

  test('every star of every frame has the colour of its mesh and its uniforms', async () => {
    const { run } = await open();
    const { drawn, expected, moved, error } = await run('drawStars', 10);
    expect(error).toBeUndefined();
    expect(moved).toBeGreaterThan(100);
    expect(drawn).toHaveLength(10);
    expect(drawn).toEqual(expected);
  });

  test('its page animates', async () => {
    const { page } = await open({ directory: example('webgpu') });
    await eventually(() => textOf(page, 'p')).toMatch(/^576 meshes .* [1-9]\d* moves/);
  });
});
