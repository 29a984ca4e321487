// Formulas against the same kernels in JavaScript, through `runStencil` on one thread with everything in memory.
import assert from 'node:assert/strict';
import { inChromium } from '../support/chromium.js';
import { CASES, measure } from '../support/formula-cases.js';
import { row } from '../support/index.js';

const OPTIONS = { unit: 'M cells/s', rounds: 2 };

/** Each side must end with the same values as the others, to rounding. */
function sidesOf(run, name, sides) {
  let expected;
  const timer = (options) => async () => {
    const { speed, meanSquare } = await run(name, options);
    assert(Math.abs(meanSquare / (expected ??= meanSquare) - 1) < 1e-3, `${name} gave ${meanSquare}, not ${expected}`);
    return speed;
  };
  return Object.fromEntries(Object.entries(sides).map(([side, options]) => [side, timer(options)]));
}

async function rows(prefix, connect) {
  for (const name of Object.keys(CASES)) {
    await row(`${prefix}formula, ${name}`, { ...OPTIONS, atLeast: 5 }, async (defer) =>
      sidesOf(await connect(defer), name, { ours: { isFormula: true }, JavaScript: {} }),
    );
  }
  await row(`${prefix}formula, 5 points in 2-D, every cell subnormal`, OPTIONS, async (defer) =>
    sidesOf(await connect(defer), '5 points in 2-D', {
      ours: { isFormula: true, scale: 1e-38 },
      'none subnormal': { isFormula: true },
    }),
  );
}

await rows('Node: ', () => measure);
await inChromium((openPage) =>
  rows('Chromium: ', async (defer) => {
    const page = await openPage();
    defer(() => page.close());
    return (...args) => page.evaluate(async (args) => (await import('/formula.js')).measure(...args), args);
  }),
);
