// The pages of `resheap report` and `resheap replay`, opened from disk as a user would.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { KiB, MiB, createDevice } from 'resheap';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { BROWSERS } from './support/browsers.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const MARKUP = '</script><img src=x onerror="document.title=1"><!--';
const TURNING = 'turn\u2069\u202eed';
const PHONE = { width: 360, height: 740 };
const cwd = mkdtempSync(join(tmpdir(), 'resheap-pages-'));

beforeAll(async () => {
  const device = await createDevice({ budget: 64 * MiB });
  const pool = device.createPool({ heapType: 'host', heapSize: 8 * MiB, name: 'meshes' });
  for (let index = 0; index < 100_000; index++) pool.allocate({ size: 1 + (index % 256), name: `mesh ${index}` });
  device.createCommittedResource({ heapType: 'host', size: MiB, resident: false, name: MARKUP });
  const heap = device.createHeap({ heapType: 'host', size: 192 * KiB, name: TURNING });
  device.createPlacedResource(heap, 64 * KiB, { size: 64 * KiB, name: 'middle' });
  writeFileSync(join(cwd, 'dump.json'), JSON.stringify(device.dump()));
  await device.close();
  const rows = Array.from({ length: 900 }, (_, index) => `${index % 300},${MiB}\n`);
  writeFileSync(join(cwd, 'trace.csv'), rows.join(''));
  execFileSync(process.execPath, [CLI, 'report', 'dump.json'], { cwd });
  execFileSync(process.execPath, [CLI, 'replay', 'trace.csv', '-b', '50%', '--html', 'trace.html'], {
    cwd,
    stdio: 'pipe',
  });
});
afterAll(() => rmSync(cwd, { recursive: true }));

describe.each(BROWSERS)('%s', (_, launch) => {
  let browser;
  beforeAll(async () => void (browser = await launch()));
  afterAll(() => browser?.close());

  async function open(file, viewport = { width: 1280, height: 800 }) {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await (page.setViewportSize ?? page.setViewport).call(page, viewport);
    await page.goto(pathToFileURL(join(cwd, file)).href);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const texts = (selector) =>
      page.$$eval(selector, (all) =>
        all.filter((one) => one.checkVisibility({ visibilityProperty: true })).map((one) => one.textContent.trim()),
      );
    return { page, press, texts };
  }

  test('the report finds, pages and sorts 100,000 allocations by keyboard', async () => {
    const { page, press, texts } = await open('dump.html');
    const status = async () => (await texts('#allocations output'))[0];
    expect(await status()).toBe('1 to 25 of 100,002');
    expect(await page.$$eval('tr', (rows) => rows.length)).toBeLessThan(100);
    await press('Tab', 'Tab', 'Tab');
    await page.keyboard.type('MESH 99999');
    const [name, , type, residency, , bytes] = await texts('#allocations td');
    expect([await status(), name, type, residency, bytes]).toEqual([
      '1 to 1 of 1',
      'mesh 99999',
      'BUFFER',
      'resident',
      '160',
    ]);
    await page.keyboard.type('x');
    expect(await status()).toBe('Nothing matches');
    await press(...Array(7).fill('Backspace'), 'Tab', 'Tab', 'Enter');
    expect(await status()).toBe('26 to 50 of 100,000');
    await press('Tab', 'Enter');
    expect((await texts('#allocations td:first-child')).slice(9, 11)).toEqual(['mesh 9', 'mesh 10']);
    await press('Enter');
    expect((await texts('#allocations td'))[0]).toBe('mesh 99999');
  });

  test('names stay text, and turn no word around them', async () => {
    const { page, texts } = await open('dump.html');
    expect((await texts('#allocations td')).slice(0, 4)).toEqual([MARKUP, 'CUSTOM, dedicated', 'BUFFER', 'empty']);
    expect(await page.$$eval('img', (images) => images.length)).toBe(0);
    const lefts = await page.$$eval('.caption > :first-child', (captions) => {
      const word = captions.find(({ textContent }) => textContent.includes('turn')).lastElementChild.lastChild;
      return [0, 1].map((at) => {
        const range = new Range();
        range.setStart(word, at);
        range.setEnd(word, at + 1);
        return range.getBoundingClientRect().left;
      });
    });
    expect(lefts[0]).toBeLessThan(lefts[1]);
  });

  test('the most fragmented heap comes first', async () => {
    const shares = await (await open('dump.html')).texts('#heaps td:last-child');
    expect(shares.map(parseFloat)).toEqual(shares.map(parseFloat).sort((a, b) => b - a));
    expect(shares).toContain('50%');
  });

  test('the chart is read by arrow keys', async () => {
    const { press, texts } = await open('trace.html');
    const [marked] = await texts('.point span');
    expect(marked).toMatch(/^At 150 MiB: resheap .*, LRU 900 MiB, optimum 600 MiB$/);
    await press('Tab', 'ArrowRight');
    expect(await texts('.point span')).toEqual([expect.stringMatching(/^At 15[1-9]/)]);
    await press('ArrowLeft');
    expect(await texts('.point span')).toEqual([marked]);
  });

  test.each([
    ['dump.html', '.list td, .list th'],
    ['trace.html', '.chart span'],
  ])('%s fits a phone, in text that can be read', async (file, selector) => {
    const { page } = await open(file, PHONE);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.width);
    const boxes = await page.$$eval(selector, (all) =>
      all.filter((one) => one.checkVisibility()).map((one) => one.getBoundingClientRect().toJSON()),
    );
    expect(boxes.length).toBeGreaterThan(10);
    expect(boxes.filter(({ left, right, height }) => left < 0 || right > PHONE.width || height < 16)).toEqual([]);
  });
});
