import { describe, expect, test } from 'vitest';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

describe.each(BROWSERS)('%s', (_, launch) => {
  const { open } = useBrowser(launch);

  test('short names reach the debug layer, and no data that a program sees', async () => {
    const { run } = await open();
    expect(await run('crossBundles')).toEqual({ ids: ['write-outside-range'], copied: 1, shortKeys: null });
  });

  test('a virtual block outlives workers that are terminated inside its lock', async () => {
    const { run } = await open();
    expect(await run('outliveHogs', 2)).toEqual([0, 0]);
  });
});
