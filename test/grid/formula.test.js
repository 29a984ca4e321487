import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { coded } from '../support/errors.js';
import { hasPython, python } from '../support/python.js';
import { seededRandom } from '../support/random.js';
import { temporaryDirectory } from '../support/workers.js';
import { FLOATS, TYPES, coordinatesOf, dot, firstDifference, stridesOf } from './formula-support.js';
import { randomCells, randomFormula, randomNumber, roundTo, scalarOf } from './formula-support.js';

let device;
beforeAll(async () => void (device = await createDevice()));
afterAll(() => device.close());

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

/** Runs a kernel on typed arrays, and returns the fields. */
async function advance({ shape, tile, fields, constants = {}, ...options }) {
  const toGrid = (cells) => {
    const grid = createGrid(device, cells.constructor, shape ?? [cells.length], { tile });
    onTestFinished(() => grid.destroy());
    grid.write({}, cells);
    return grid;
  };
  const grids = { fields: mapValues(fields, toGrid), constants: mapValues(constants, toGrid) };
  await runStencil({ ...grids, steps: 1, threads: 1, ...options });
  return mapValues(grids.fields, (grid) => grid.read());
}

function randomRun(seed) {
  const random = seededRandom(seed);
  const shape = Array.from({ length: 1 + random.int(3) }, () => 1 + random.int(13));
  const cellsOf = (Type) => randomCells(random, Type, shape[0] * stridesOf(shape)[0]);
  const fields = { u: cellsOf(random.pick(FLOATS)), v: cellsOf(random.pick(FLOATS)) };
  const scope = { grids: ['u', 'v', 'c'], params: ['alpha'], rank: shape.length, radius: random.int(3) };
  const formulas = mapValues(fields, () => randomFormula(random, scope));
  const kernel = mapValues(formulas, ({ text }) => text);
  const params = Object.values(kernel).join().includes('alpha') ? { alpha: randomNumber(random) } : {};
  const constants = { c: cellsOf(TYPES[seed % TYPES.length]) };
  return {
    formulas,
    options: { shape, fields, constants, kernel, params, boundary: 'wrap', steps: 1 + random.int(3) },
  };
}

function plainLoop({ formulas, options: { shape, fields, constants, params, steps } }) {
  const [strides, cells] = [stridesOf(shape), coordinatesOf(shape)];
  const wrap = (position, offsets) =>
    shape.map((length, axis) => (position[axis] + offsets[axis] + 2 * length) % length);
  for (let step = 0; step < steps; step++) {
    const grids = { ...fields, ...constants };
    fields = mapValues(fields, ({ constructor: Type }, name) => {
      const scalar = scalarOf(formulas[name], Type);
      const at = (position) => (grid, offsets) => grids[grid][dot(wrap(position, offsets), strides)];
      return Type.from(cells, (position) => scalar(at(position), params, step, position));
    });
  }
  return fields;
}

test.each(TYPES.map((Type) => [Type.name, Type]))('a field starts from %s, rounded once', async (_, Type) => {
  const [shape, cells] = [[2, 3, 5, 7], randomCells(seededRandom(1), Type, 210)];
  const given = createGrid(device, Type, shape, { tile: [2, 2, 3, 4] });
  onTestFinished(() => given.destroy());
  given.write({}, cells);
  for (const Field of FLOATS) {
    for (const steps of [0, 1]) {
      const { u } = await advance({ shape, fields: { u: new Field(210) }, from: { u: given }, kernel: 'u', steps });
      expect(
        firstDifference(
          u,
          Field.from(cells, (cell) => roundTo(Field, cell)),
        ),
      ).toBeUndefined();
    }
  }
});

test.each([1, 2, 3, 5])("an image of %i channels gives the plain loop's bits", async (channels) => {
  const shape = [9, 21, channels];
  const sum = ['1, 0, 0', '0, -1, 0', '-1, 2, 0'];
  const js = sum.reduce((left, offsets) => `r(${left} + at('u', [${offsets}]))`, 'position[0]');
  const kernel = ['position[0]', ...sum.map((offsets) => `u[${offsets}]`)].join(' + ');
  const fields = { u: Float32Array.from({ length: 9 * 21 * channels }, seededRandom(channels)) };
  const options = { shape, fields, kernel, boundary: 'wrap', steps: 3 };
  expect(await advance(options)).toEqual(plainLoop({ formulas: { u: { js } }, options }));
});

describe('random formulas', () => {
  test("give the plain loop's bits", async () => {
    for (let seed = 0; seed < 44; seed++) {
      const run = randomRun(seed);
      const threads = seed % 22 ? 1 : 2;
      const [actual, expected] = [await advance({ ...run.options, threads }), plainLoop(run)];
      for (const [name, text] of Object.entries(run.options.kernel))
        expect(firstDifference(actual[name], expected[name]), `seed ${seed}: ${text}`).toBeUndefined();
    }
  });

  const NUMPY = `
import json, sys, numpy as np
np.seterr(all='ignore')
Infinity, NaN = np.inf, np.nan
truth = lambda x: abs(x) > 0
minimum = lambda a, b: np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))
maximum = lambda a, b: -minimum(-a, -b)
for index, run in enumerate(json.load(sys.stdin)):
    shape, params = run['shape'], {name: float(text) for name, text in run['params'].items()}
    grids = {name: np.fromfile(f'{index}.{name}', dtype).reshape(shape) for name, dtype in run['dtypes'].items()}
    position = np.indices(shape)
    at = lambda name, offsets: np.roll(grids[name], np.negative(offsets), range(len(shape)))
    for step in range(run['steps']):
        after = {}
        for name, code in run['code'].items():
            r = lambda x: np.asarray(x).astype(grids[name].dtype)
            after[name] = np.broadcast_to(eval(code), shape)
        grids.update(after)
    for name in run['code']: grids[name].tofile(f'{index}.{name}')
`;

  test.skipIf(!hasPython)("give NumPy's bits, when written as the manual says", async () => {
    const cwd = temporaryDirectory();
    const runs = Array.from({ length: 88 }, (_, index) => randomRun(1000 + index));
    const jobs = runs.map(({ formulas, options: { shape, steps, params, fields, constants } }, index) => ({
      ...{ shape, steps, code: mapValues(formulas, ({ numpy }) => numpy) },
      params: mapValues(params, (value) => (Object.is(value, -0) ? '-0' : `${value}`)),
      dtypes: mapValues({ ...fields, ...constants }, (cells, name) => {
        writeFileSync(join(cwd, `${index}.${name}`), cells);
        return cells.constructor.name.replace(/Big|Clamped|Array/g, '').toLowerCase();
      }),
    }));
    python(NUMPY, { cwd, input: JSON.stringify(jobs) });
    for (const [index, { options }] of runs.entries()) {
      for (const [name, actual] of Object.entries(await advance(options))) {
        const expected = new actual.constructor(new Uint8Array(readFileSync(join(cwd, `${index}.${name}`))).buffer);
        expect(expected).toHaveLength(actual.length);
        expect(firstDifference(actual, expected), options.kernel[name]).toBeUndefined();
      }
    }
  });
});

describe('a formula', () => {
  const EDGES = [NaN, -Infinity, -2, -0, 0, 3, Infinity];

  test.each([
    ['min(u, 0)', (u) => Math.min(u, 0)],
    ['max(0, u)', (u) => Math.max(0, u)],
    ['min(u, -0)', (u) => Math.min(u, -0)],
    ['max(u, -0)', (u) => Math.max(u, -0)],
    ['min(u, NaN)', () => NaN],
    ['max(u, -u, -1)', (u) => Math.max(u, -u, -1)],
    ['u || 5', (u) => u || 5],
    ['u && 5', (u) => u && 5],
    ['u > 0 ? u : 0', (u) => (u > 0 ? u : 0)],
    ['u < -u ? u : -u', (u) => (u < -u ? u : -u)],
    ['u >= 0 ? u : 0', (u) => (u >= 0 ? u : 0)],
    ['u >= 0 ? 0 : u', (u) => (u >= 0 ? 0 : u)],
    ['u > 0 ? 0 : u', (u) => (u > 0 ? 0 : u)],
    ['u < 1 && u > -3 || !u ? 1 - 2 - 3 * -u / 4 : +u', (u) => ((u < 1 && u > -3) || !u ? 1 - 2 - (3 * -u) / 4 : u)],
    ['(u < 1) < 1 /* not a chain */', (u) => +(u < 1 < 1)],
    ['\n  -u;\n', (u) => -u],
  ])('%j means what it does in JavaScript', async (kernel, expected) => {
    for (const Type of FLOATS) {
      const { u } = await advance({ fields: { u: Type.from(EDGES) }, kernel });
      expect([...u]).toEqual(EDGES.map(expected));
    }
  });

  test('keeps the bits of a NaN that it only chooses', async () => {
    const bits = Uint32Array.of(0x7f800001, 0xffc12345, 0x7fc0da7a, 0, 0xff800001);
    const { u } = await advance({ fields: { u: new Float32Array(bits.buffer) }, kernel: 'u > 0 ? u[1] : u', steps: 3 });
    expect(new Uint32Array(u.buffer)).toEqual(bits);
  });

  test("may use the language's names for its own, where that leaves no doubt", async () => {
    const fields = { min: Float32Array.of(1, 5), step: Float32Array.of(7, 7) };
    const after = await advance({ fields, kernel: { min: 'min(min, max)', step: '2' }, params: { max: 3 } });
    expect([...after.min, ...after.step]).toEqual([1, 3, 2, 2]);
  });

  test.each([
    ['operators', `u${' + u[1]'.repeat(2048)}`, 2049],
    ['brackets', `${'(1 + '.repeat(64)}u${')'.repeat(64)}`, 65],
    ['conditions', `${'u == 0 ? 0 : '.repeat(250)}9`, 9],
  ])('may reach the limit on %s', async (_, kernel, expected) => {
    const { u } = await advance({ fields: { u: new Float32Array(9).fill(1) }, kernel });
    expect([...u]).toEqual(Array(9).fill(expected));
  });
});

describe('a mistake', () => {
  const refusal = (options) =>
    advance({ shape: [2, 2], fields: { u: new Float32Array(4) }, ...options }).then(
      () => expect.unreachable('It was not refused.'),
      (error) => error,
    );

  test.each([
    ['u[i-1, 0]', 'i-1', /whole number of cells from this one, as in u\[-1,0\]/],
    ['u[0, 0.5]', '0.5', /whole number/],
    ['u[0, 1e9]', '1e9', /up to 65536/],
    ['u + u[-1]', 'u[-1]', /2 axes, so it takes 2 offsets, not 1, as in u\[-1,0\]/],
    ['u + u[-1][0]', 'u[-1][0]', /one pair of brackets, as in u\[-1,0\]/],
    ['u(-1, 0)', 'u', /square brackets/],
    ['-u ** 2', '**', /x \* x/],
    ['u ^ 2', '^', /x \* x/],
    ['u % 2', '%', /floor\(a \/ b\)/],
    ['u // 2', '//', /floor\(a \/ b\)/],
    ['(u > 0) & (u < 1)', '&', /Write &&/],
    ['u > 0 and u < 1', 'and', /Write &&/],
    ['not u', 'u', /Write !/],
    ['1 if u else 0', 'if', /condition \? a : b/],
    ['0 < u <= 1', '<=', /a < b && b <= c/],
    ['Math.sqrt(u)', 'Math.sqrt', /Write sqrt, not Math.sqrt/],
    ['np.maximum(u, 0)', 'np.maximum', /Write max\(a, b\)/],
    ['exp(u)', 'exp', /min, max, abs, sqrt, floor/],
    ['min(u)', 'min(u)', /two or more/],
    ['sqrt(u, 2)', 'sqrt(u, 2)', /one argument/],
    ['u * Math.PI', 'Math.PI', /Write PI, and give its value in params/],
    ['u − 1', '−', /Write - in plain ASCII/],
    ['2 × u', '×', /Write \* in plain ASCII/],
    ['4u', 'u', /Write \* to multiply/],
    ['4 (u + 1)', '4', /Write \* to multiply/],
    ['u = u + 1', 'u = ', /assigns nothing/],
    ['u * 0,5', 'u * 0,5', /0\.5/],
    ['u + 010', '010', /Invalid number/],
    ['u + (u * 2', '(', /never closed/],
    ['u + 2)', ')', /Unexpected '\)'/],
    ['u\n2', '2', /line 2, column 1: A formula is one expression/],
    ['alpha * u', 'alpha', /'alpha' is unknown. Give it in params.*u, step, position\[axis\]/],
    ['constructor', 'constructor', /unknown/],
    ['position', 'position', /position\[0\] to position\[1\]/],
    ['position[2]', '2', /position\[0\] to position\[1\]/],
    ['step[0,0]', 'step[0,0]', /takes no offsets/],
    ['"u"', '"u"', /not a number/],
    ['() => u', '() => u', /only numbers, names/],
    ['u +', '', /ends too soon/],
    ['', '', /empty/],
  ])('in %j is at %j', async (kernel, place, advice) => {
    const error = await refusal({ kernel });
    expect(error).toEqual(coded('E_INVALIDARG', advice));
    const [line, carets] = error.message.split('\n').slice(-2);
    expect(line.slice(carets.indexOf('^'), carets.length)).toBe(place);
  });

  const two = { u: new Float32Array(4), v: new Float32Array(4) };
  test.each([
    [{ kernel: 'u', params: { alpha: 1 } }, /No formula uses params.alpha/],
    [{ kernel: 'u * alpha', params: { alpha: '1' } }, /params.alpha is '1'/],
    [{ kernel: 'u * step', params: { step: 0.1 } }, /'step' is both a param and built in/],
    [{ kernel: 'u', params: { u: 1 } }, /'u' is both a field and a param/],
    [{ kernel: 'u', fields: { u: new Int16Array(4) } }, /'u' is Int16Array. Make it the `from`/],
    [{ kernel: 'u', fields: two }, /kernel: { u: '...', v: '...' }/],
    [{ kernel: { u: 'u' }, fields: two }, /'v' has no formula/],
    [{ kernel: { u: 'u', v: 'w' }, fields: two }, /formula for 'v', at column 1/],
    [{ kernel: { u: 'u', w: 'u' } }, /'w', which is not a field/],
    [{ kernel: { u: 0 } }, /must be a string/],
  ])('in the options %# is named', async (options, message) => {
    expect(await refusal(options)).toEqual(coded('E_INVALIDARG', message));
  });

  test.each(
    [
      ['u'.padEnd(50_000_000), /32768 characters/],
      [`u${'+u'.repeat(2049)}`, /2048 operators/],
      [`${'('.repeat(16_000)}u${')'.repeat(16_000)}`, /nested 64 deep/],
      [`${'!'.repeat(2000)}u`, /nested 256 deep/],
      [`u[${'!'.repeat(30_000)}1]`, /stack|offset/],
    ].map((row) => row.reverse()),
  )('past a limit is refused briefly: %s', async (message, kernel) => {
    const error = await refusal({ kernel });
    expect(error).toEqual(coded('E_INVALIDARG', message));
    expect(error.message.length).toBeLessThan(400);
  });
});
