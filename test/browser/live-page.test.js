import { describe, expect, test } from 'vitest';
import { BROWSERS, launchChromium } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const directory = new URL('../../examples/web/', import.meta.url);
const SMALL = { directory, path: '?size=2048' };

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const textOf = (page, id) => page.evaluate((id) => document.getElementById(id).textContent, id);
const numberIn = async (page, id) => parseFloat((await textOf(page, id)).replace(/[^\d.]/g, ''));
const hasEroded = (page) => eventually(() => numberIn(page, 'status')).toBeGreaterThan(0);
const valuesOf = (page) =>
  page.evaluate(() => [...document.querySelectorAll('input, select')].map(({ value }) => value));

/** Focuses a control and changes it, as a user would. */
const change = (page, id, value) =>
  page.evaluate(
    ([id, value]) => {
      const control = document.getElementById(id);
      control.focus();
      control.value = value;
      for (const type of ['input', 'change']) control.dispatchEvent(new Event(type));
    },
    [id, value],
  );

describe.each(BROWSERS)('the live page in %s', (_, launch) => {
  const { open } = useBrowser(launch);

  test('erodes the terrain many steps a pass, and pages more or less as the slider moves', async () => {
    const { page } = await open(SMALL);
    const picture = () =>
      page.evaluate(() => {
        const { data } = document.querySelector('#terrain').getContext('2d').getImageData(0, 0, 1024, 1024);
        return data.reduce((sum, value) => sum + value, 0);
      });

    await hasEroded(page);
    expect(await numberIn(page, 'depth')).toBeGreaterThan(1);
    const first = await picture();
    expect(first).toBeGreaterThan(255 * 1024 * 1024);
    await eventually(picture).not.toBe(first);

    await change(page, 'budget', 1);
    await eventually(() => numberIn(page, 'count-store')).toBeGreaterThanOrEqual(15);
    await eventually(() => numberIn(page, 'share')).toBeGreaterThan(5);
    await eventually(() => numberIn(page, 'rate-in')).toBeGreaterThan(0);
    await change(page, 'budget', 48);
    await eventually(() => numberIn(page, 'count-store')).toBe(0);
    await eventually(() => numberIn(page, 'rate-in')).toBe(0);
    expect(await textOf(page, 'failure')).toBe('');
  });

  test('keeps its other settings and the focus through a new policy or size, and all of them through Back', async () => {
    const { page } = await open({ directory, path: '?size=4096' });
    await page.evaluate(() => (globalThis.isSameDocument = true));
    const focus = () => page.evaluate(() => globalThis.isSameDocument && document.activeElement.id);
    await change(page, 'budget', 5);
    await change(page, 'angle', 20);
    await change(page, 'size', 2048);
    await eventually(() => textOf(page, 'summary')).toMatch(/16 MiB.*adaptive/);
    expect(await focus()).toBe('size');
    await change(page, 'policy', 'lru');
    await eventually(() => textOf(page, 'summary')).toMatch(/16 MiB.*LRU/);
    await hasEroded(page);
    expect(await focus()).toBe('policy');
    expect(await valuesOf(page)).toEqual(['5', '20', '2048', 'lru']);

    await page.goto(new URL('style.css', page.url()).href);
    // The call must return before its page goes.
    await page.evaluate(() => void setTimeout(() => history.back(), 100));
    await eventually(() => textOf(page, 'summary')).toMatch(/16 MiB.*LRU/);
    expect(await valuesOf(page)).toEqual(['5', '20', '2048', 'lru']);
  });

  test('says which headers are missing', async () => {
    const { page } = await open({ directory, headers: {} });
    await eventually(() => textOf(page, 'failure')).toContain('Cross-Origin-Embedder-Policy');
  });
});

describe('the live page', () => {
  const { open } = useBrowser(launchChromium);

  test('can be paused while it starts, and while it runs', async () => {
    const { page } = await open({ directory, path: 'style.css' });
    await page.addInitScript(() =>
      addEventListener('DOMContentLoaded', () => document.querySelector('#pause').click()),
    );
    await page.goto(new URL(SMALL.path, new URL('.', page.url())).href);
    /** The step, once the map of tiles has been drawn many more times. */
    const stepLater = () => page.waitForTimeout(700).then(() => numberIn(page, 'status'));
    await eventually(() => textOf(page, 'status')).toBe('Step 0');
    expect(await stepLater()).toBe(0);
    await page.getByRole('button', { name: 'Resume' }).click();
    await hasEroded(page);
    await page.getByRole('button', { name: 'Pause' }).click();
    await eventually(async () => (await numberIn(page, 'status')) === (await stepLater())).toBe(true);
    expect(await textOf(page, 'failure')).toBe('');
  });

  test('says when storage is full, and starts again with a larger budget', async () => {
    const { page } = await open({ directory, path: 'style.css' });
    const { origin } = new URL(page.url());
    const session = await page.context().newCDPSession(page);
    await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 4 * 2 ** 20 });
    await page.goto(`${origin}/${SMALL.path}`);
    await eventually(() => textOf(page, 'failure')).toMatch(/the storage may be full|space|quota/i);
    await change(page, 'budget', 48);
    await page.getByRole('button', { name: 'Start again' }).click();
    await hasEroded(page);
    expect(await textOf(page, 'failure')).toBe('');
  });

  test('reads its sliders out in their units, and cuts no caption at any width', async () => {
    const { page } = await open(SMALL);
    await page.locator('#budget').press('ArrowRight');
    const spoken = await page.locator('input').evaluateAll((sliders) => sliders.map((one) => one.ariaValueText));
    expect(spoken).toEqual(['9 MiB', '33°']);
    for (const [width, height] of [
      [1280, 800],
      [1024, 768],
      [1920, 1080],
      [375, 667],
    ]) {
      await page.setViewportSize({ width, height });
      const cut = await page
        .locator('html, figcaption, label, .figures p')
        .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.innerText));
      expect(cut, `at ${width} x ${height}`).toEqual([]);
    }
  });
});
