import { describe, expect, test } from 'vitest';
import { launchChromium } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const example = (name) => new URL(`../../examples/${name}/`, import.meta.url);
const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const textOf = (page, selector) => page.evaluate((selector) => document.querySelector(selector).textContent, selector);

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
