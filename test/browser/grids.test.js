import { describe, expect, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

describe.each(BROWSERS)('a stencil in %s', (_, launch) => {
  const { open } = useBrowser(launch);

  test.each([
    ['on workers', ISOLATION, 2],
    ['on the main thread of a page without isolation', {}, 1],
  ])('runs from the store %s', async (_, headers, threads) => {
    const { run } = await open({ headers });
    expect(await run('countSteps', {})).toEqual({ step: 40, threads, values: [40], didPage: true });
  });

  test.each([
    ['its kernel throws', { throws: true }, /too hot[^]*count-kernel\.js/],
    ['a worker closes', { closes: true }, /worker died/],
  ])('leaves a whole step when %s', async (_, params, story) => {
    const { run } = await open({ headers: ISOLATION });
    const { step, values, message, stack } = await run('countSteps', params);
    expect([values, step < 40, message + stack]).toEqual([[step], true, expect.stringMatching(story)]);
  });
});
