import { describe, expect, test } from 'vitest';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

describe.each(BROWSERS)('%s', (_, launch) => {
  const { open } = useBrowser(launch);

  test.each([
    ['an isolated page', {}],
    ['a page without isolation', { headers: {} }],
  ])('the debug layer finds bugs on %s, and points at their lines', async (_, options) => {
    const ids = ['write-outside-range', 'read-before-fence', 'missing-queue-wait', 'live-object'];
    const line = expect.stringMatching(/\b(plantBugs|hostBuffer)\b.*\.js:\d+/);
    expect(await (await open(options)).run('plantBugs')).toEqual(ids.map((id) => ({ id, line })));
  });

  test('a worker has the layer too, and its leak fails the close', async () => {
    const failures = await (await open()).run('failOnLeaks');
    expect(failures.map(({ message }) => message)).toEqual([
      expect.stringMatching(/write-through-read-lease.*Byte 7/),
      expect.stringMatching(/live-object.*'lost'.*created at hostBuffer/),
    ]);
  });

  test('a queue sees write-combined stores once they drain, and gaps are reported', async () => {
    expect(await (await open()).run('combineWrites')).toEqual({
      seen: [0, 9],
      advice: ['', expect.stringContaining('Lines with gaps: 64, the first at offset 12')],
    });
  });
});
