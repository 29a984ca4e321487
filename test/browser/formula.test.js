import { describe, expect, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { coordinatesOf, randomCells, randomFormula, scalarOf } from '../grid/formula-support.js';
import { seededRandom } from '../support/random.js';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:";
const SHAPE = [17, 21];

describe.each(BROWSERS)('formulas in %s', (_, launch) => {
  const { open } = useBrowser(launch);

  test('give the scalar bits under the documented Content-Security-Policy, on the page and in workers', async () => {
    const { run } = await open({ headers: { ...ISOLATION, 'Content-Security-Policy': POLICY } });
    for (let seed = 0; seed < 12; seed++) {
      const random = seededRandom(seed);
      const formula = randomFormula(random, { grids: ['u'], params: [], rank: 2, radius: 1 }, 5);
      const cells = randomCells(random, Float32Array, SHAPE[0] * SHAPE[1]).map((cell) => cell + 0);
      const scalar = scalarOf(formula, Float32Array);
      const expected = coordinatesOf(SHAPE).map((position) => {
        const along = (axis, offsets) => (position[axis] + offsets[axis] + SHAPE[axis]) % SHAPE[axis];
        const cell = scalar((_, offsets) => cells[along(0, offsets) * SHAPE[1] + along(1, offsets)], {}, 0, position);
        return `${cell} ${1 / cell}`;
      });
      const options = { kernel: formula.text, boundary: 'wrap', steps: 1, threads: seed % 6 ? 1 : 2 };
      const job = { ...options, shape: SHAPE, cells: Array.from(cells, String) };
      expect(await run('advanceByFormula', job), formula.text).toEqual(expected);
    }
  });
});
