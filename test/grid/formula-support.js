// Random formulas, each written three ways: as a formula, as scalar JavaScript, and for NumPy.

export const FLOATS = [Float32Array, Float64Array];
export const TYPES = [
  ...FLOATS,
  ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array],
  ...[BigInt64Array, BigUint64Array],
];

const AWKWARD = [0, -0, NaN, Infinity, -Infinity, 1, -1, 1e-45, -1e-40, 5e-324, -1e-310, 3.4e38, 1.7e308];
const LITERALS = ['0', '-0', '1', '-1', '2', '0.1', '1e-40', '1e-50', '-1e-50', '1e39', '16777217', 'Infinity', 'NaN'];
/** Rounding these to float64 on the way to float32 gives another result. */
const ROUNDED_TWICE = [2n ** 60n + 2n ** 36n + 1n, 2n ** 63n + 2n ** 39n + 1n];

export const randomNumber = (random) => (random() < 0.15 ? random.pick(AWKWARD) : (random() - 0.5) * 8);

export function randomCells(random, Type, length) {
  if (FLOATS.includes(Type)) return Type.from({ length }, () => randomNumber(random));
  const cells = new Type(Uint8Array.from({ length: length * Type.BYTES_PER_ELEMENT }, () => random.int(256)).buffer);
  const special = Type.BYTES_PER_ELEMENT === 8 ? [0n, 1n, ...ROUNDED_TWICE] : [0, 1];
  return cells.map((cell) => (random() < 0.3 ? random.pick(special) : cell));
}

/** The nearest number of a float type, in one rounding. */
export function roundTo(Type, value) {
  if (Type === Float64Array) return Number(value);
  // The low bits only matter as a whole, and what is left fits a float64.
  const isLong = typeof value === 'bigint' && (value > 2n ** 53n || value < -(2n ** 53n));
  return Math.fround(Number(isLong && value & 0xfffn ? (value & ~0xfffn) | 0x800n : value));
}

/**
 * `text` is the formula. `js` uses `r` to round, and `at(grid, offsets)`, `params`, `step` and `position`. `numpy` uses
 * the same names, and those of the recipes in docs/formulas.md.
 */
export function randomFormula(random, { grids, params, rank, radius }, depth = 4) {
  const next = () => randomFormula(random, { grids, params, rank, radius }, depth - 1 - random.int(2));
  const leaf = (text, code = text) => ({ text, js: `r(${code})`, numpy: `r(${code})` });
  const join = (count, text, js, numpy) => {
    const parts = Array.from({ length: count }, next);
    const fill = (pattern, key) => `(${pattern.replace(/\$(\d)/g, (_, index) => parts[index][key])})`;
    return { text: fill(text, 'text'), js: fill(js, 'js'), numpy: fill(numpy, 'numpy') };
  };
  const read = () => {
    const [grid, offsets] = [
      random.pick(grids),
      Array.from({ length: rank }, () => random.int(2 * radius + 1) - radius),
    ];
    return leaf(offsets.some(Boolean) ? `${grid}[${offsets}]` : grid, `at('${grid}', [${offsets}])`);
  };
  const arithmetic = (op) => () => join(2, `$0 ${op} $1`, `r($0 ${op} $1)`, `$0 ${op} $1`);
  const comparison = (op) => join(2, `$0 ${op} $1`, `+($0 ${op} $1)`, `r($0 ${op.slice(0, 2)} $1)`);
  const limit = (name) => () => join(2, `${name}($0, $1)`, `Math.${name}($0, $1)`, `${name}imum($0, $1)`);
  const call = (name) => () => join(1, `${name}($0)`, `r(Math.${name}($0))`, `np.${name}($0)`);
  const leaves = [
    ...[read, read, read, read],
    () => leaf(random.pick(LITERALS).replace(/^-0$/, '-0.0')),
    () => leaf(random.pick(['step', `position[${random.int(rank)}]`])),
    ...params.map((name) => () => leaf(name, `params['${name}']`)),
  ];
  const branches = [
    ...[...'++--**/'].map(arithmetic),
    ...['min', 'max'].map(limit),
    ...['abs', 'sqrt', 'floor'].map(call),
    () => comparison(random.pick(['<', '<=', '>', '>=', '==', '!=', '===', '!=='])),
    () => {
      const [test, sides] = [
        `$0 ${random.pick(['<', '>', '<='])} $1`,
        random.pick([
          ['$0', '$1'],
          ['$1', '$0'],
        ]),
      ];
      const choice = `${test} ? ${sides.join(' : ')}`;
      return join(2, choice, choice, `np.where(${test}, ${sides})`);
    },
    () => join(1, '- $0', '- $0', '- $0'),
    () => join(1, '!$0', '+!$0', 'r(~truth($0))'),
    () => join(2, '$0 && $1', '$0 && $1', 'np.where(truth($0), $1, $0)'),
    () => join(2, '$0 || $1', '$0 || $1', 'np.where(truth($0), $0, $1)'),
    () => join(3, '$0 ? $1 : $2', '$0 ? $1 : $2', 'np.where(truth($0), $1, $2)'),
  ];
  return random.pick(depth > 0 ? branches : leaves)();
}

/** Compiles a random formula's `js` for a field's type. */
export function scalarOf({ js }, Type) {
  return new Function('r', 'at', 'params', 'step', 'position', `return ${js};`).bind(null, (x) => roundTo(Type, x));
}

export const stridesOf = (shape) => shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
export const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

/** Every coordinate of a shape, in C order. */
export const coordinatesOf = (shape) =>
  shape.reduce((heads, length) => heads.flatMap((head) => Array.from({ length }, (_, at) => [...head, at])), [[]]);

/** Says where two arrays first differ. Zeros differ by sign, and all NaNs are the same. */
export function firstDifference(actual, expected) {
  const index = expected.findIndex((value, at) => !Object.is(value, actual[at]));
  return index < 0 ? undefined : { index, actual: actual[index], expected: expected[index] };
}
