// The compiled loop alone, for what a run cannot show: the bytes around a box, and addresses and coordinates that only
// a huge grid reaches.
import { expect, test, vi } from 'vitest';
import { formulaFactory } from '../../build/js/src/grid/formula/prepare.js';
import { readFormula } from '../../build/js/src/grid/formula/read.js';
import { seededRandom } from '../support/random.js';
import { FLOATS, TYPES, coordinatesOf, dot, firstDifference, stridesOf } from './formula-support.js';
import { randomCells, randomFormula, randomNumber, scalarOf } from './formula-support.js';

const memory = new WebAssembly.Memory({ initial: 65536, maximum: 65536, shared: true });

async function prepare(kernel, context) {
  const program = await readFormula(kernel, context, context.params);
  return formulaFactory(structuredClone(program))({ memory, ...context });
}

/** Adds a weight for each negative cell around, so that neighbouring rows read the same cells. */
function withNeighbours({ text, js }, { grids: [grid], rank, radius }) {
  const terms = coordinatesOf([2 * radius + 1, 3]).map(([y, x], weight) => [
    [...Array(rank - 2).fill(0), y - radius, x - 1],
    weight + 1,
  ]);
  return {
    text: terms.reduce((sum, [offsets, weight]) => `${sum} + ${weight} * (${grid}[${offsets}] < 0)`, text),
    js: terms.reduce((sum, [offsets, weight]) => `r(${sum} + ${weight} * (at('${grid}', [${offsets}]) < 0))`, js),
  };
}

test('random formulas give the scalar bits inside a box, and write nothing outside it', async () => {
  for (let seed = 0; seed < 300; seed++) {
    const random = seededRandom(seed);
    const rank = seed % 20 ? 1 + random.int(3) : 4 + random.int(5);
    const radius = rank > 3 ? 0 : random.int(3);
    const counts = Array.from(
      { length: rank },
      (_, axis) => 1 + random.int(axis < rank - 2 ? 2 : axis < rank - 1 ? 10 : random.pick([5, 40])),
    );
    const shape = counts.map((count) => count + 2 * radius + +(rank < 4));
    const [strides, length] = [stridesOf(shape), shape.reduce((a, b) => a * b)];
    const fields = new Map(['u', 'v'].slice(random.int(2)).map((name) => [name, random.pick(FLOATS)]));
    const constants = new Map([['c', TYPES[seed % TYPES.length]]]);
    const scope = { grids: [...fields.keys(), 'c'], params: ['alpha'], rank, radius };
    const formulas = [...fields.keys()].map((name) => [name, randomFormula(random, scope, random.int(6))]);
    if (rank > 1 && radius && seed % 2) formulas[0][1] = withNeighbours(formulas[0][1], scope);
    const kernel = Object.fromEntries(formulas.map(([name, { text }]) => [name, text]));
    const params = Object.values(kernel).join().includes('alpha') ? { alpha: randomNumber(random) } : {};

    // The arrays lie on both sides of 2 GiB.
    let top = 2 ** 31 - 8 * random.int(3 * length);
    const place = (Type) => {
      const cells = new Type(memory.buffer, (top += 8 * length) - 8 * length, length);
      cells.set(randomCells(random, Type, length));
      return cells;
    };
    const [now, fixed, next] = [fields, constants, fields].map((types) => [...types.values()].map(place));
    const inputs = Object.fromEntries([...now, ...fixed].map((cells, index) => [scope.grids[index], cells]));
    const position = counts.map(() => random.pick([0, 7, 2 ** 24 - 5, 2 ** 37 + 2 ** 13 - 3]));
    const [begin, step] = [radius * strides.reduce((a, b) => a + b), random.pick([0, 3, 2 ** 24 + 1, 2 ** 40])];
    const expected = formulas.map(([name, formula], index) => {
      const [cells, scalar] = [next[index].slice(), scalarOf(formula, fields.get(name))];
      for (const within of coordinatesOf(counts)) {
        const cell = begin + dot(within, strides);
        const coordinate = within.map((along, axis) => position[axis] + along);
        cells[cell] = scalar((grid, offsets) => inputs[grid][cell + dot(offsets, strides)], params, step, coordinate);
      }
      return cells;
    });

    const run = await prepare(kernel, { rank, fields, constants, strides, length, params });
    const pointers = (arrays) => arrays.map(({ byteOffset }) => byteOffset);
    run({ now: pointers(now), next: pointers(next), constants: pointers(fixed), begin, counts, position, step });
    next.forEach((cells, index) =>
      expect(firstDifference(cells, expected[index]), `seed ${seed}: ${formulas[index][1].text}`).toBeUndefined(),
    );
  }
});

test.each(TYPES.map((Type) => [Type.name, Type]))('a row of %s is not read past its end', async (_, Type) => {
  const small = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  for (const Field of FLOATS) {
    const signature = { rank: 1, fields: new Map([['u', Field]]), constants: new Map([['c', Type]]) };
    const run = await prepare('c', { ...signature, memory: small, strides: [1], params: {} });
    for (let length = 1; length < 22; length++) {
      // It ends where the memory does, so one byte more is a trap.
      const cells = new Type(small.buffer, 65536 - length * Type.BYTES_PER_ELEMENT);
      cells.forEach((_, index) => (cells[index] = cells[0].constructor(index + length)));
      run({ now: [0], next: [0], constants: [cells.byteOffset], begin: 0, counts: [length], position: [0], step: 0 });
      expect([...new Field(small.buffer, 0, length)]).toEqual([...cells].map(Number));
    }
  }
});

test('other params need no compiling', async () => {
  const signature = { rank: 1, fields: new Map([['u', Float64Array]]), constants: new Map(), strides: [1] };
  const compile = vi.spyOn(WebAssembly, 'compile');
  for (const gain of [2, 3]) {
    const run = await prepare('gain * 7', { ...signature, params: { gain } });
    run({ now: [0], next: [8], constants: [], begin: 0, counts: [1], position: [0], step: 0 });
    expect(new Float64Array(memory.buffer, 8, 1)[0]).toBe(gain * 7);
  }
  expect(compile).toHaveBeenCalledOnce();
});
