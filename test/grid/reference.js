// The plain loop that runStencil must agree with, bit for bit.
export const product = (numbers) => numbers.reduce((all, one) => all * one, 1);
export const stridesOf = (shape) => shape.map((_, axis) => product(shape.slice(axis + 1)));
export const cellOf = (index, shape) =>
  stridesOf(shape).map((stride, axis) => Math.floor(index / stride) % shape[axis]);
export const indexOf = (cell, strides) => cell.reduce((sum, at, axis) => sum + at * strides[axis], 0);
export const bytesOf = (cells) => Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength);

function inside(at, size, boundary) {
  while (at < 0 || at >= size) {
    if (boundary === 'nearest') at = at < 0 ? 0 : size - 1;
    else if (boundary === 'wrap') at += at < 0 ? size : -size;
    else if (boundary === 'reflect') at = at < 0 ? -1 - at : 2 * size - 1 - at;
    else return undefined;
  }
  return at;
}

/** As numpy.pad, axis by axis: at a corner the later axis's constant wins. */
export function pad(cells, shape, radius, boundaries) {
  for (const axis of shape.keys()) {
    const [size, inner] = [shape[axis], product(shape.slice(axis + 1))];
    const longer = size + 2 * radius[axis];
    const padded = new cells.constructor((cells.length / size) * longer);
    for (let layer = 0; layer * inner < padded.length; layer++) {
      const at = inside((layer % longer) - radius[axis], size, boundaries[axis]);
      const from = (Math.floor(layer / longer) * size + at) * inner;
      const constant =
        typeof cells[0] === 'bigint' ? BigInt(boundaries[axis].constant ?? 0) : boundaries[axis].constant;
      for (let i = 0; i < inner; i++) padded[layer * inner + i] = at === undefined ? constant : cells[from + i];
    }
    [cells, shape] = [padded, shape.with(axis, longer)];
  }
  return cells;
}

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

/** Takes and returns typed arrays by name. */
export function plainLoop({ shape, fields, constants = {}, kernel, radius, boundary = 'nearest', steps, params }) {
  const perAxis = (value) => (Array.isArray(value) ? value : shape.map(() => value));
  const reach = perAxis(radius);
  const padded = (arrays) => mapValues(arrays, (cells) => pad(cells, shape, reach, perAxis(boundary)));
  const strides = stridesOf(shape.map((size, axis) => size + 2 * reach[axis]));
  const width = shape.at(-1);
  const rows = Array.from({ length: product(shape) / width }, (_, row) => cellOf(row * width, shape));
  const fixed = padded(constants);
  for (let step = 0; step < steps; step++) {
    const now = padded(fields);
    const next = mapValues(now, (cells) => new cells.constructor(cells.length));
    fields = mapValues(fields, (cells) => new cells.constructor(cells.length));
    rows.forEach((position, row) => {
      const begin = indexOf(position, strides) + indexOf(reach, strides);
      kernel({ now, next, constants: fixed, begin, end: begin + width, strides, position, step, params });
      for (const name in fields) fields[name].set(next[name].subarray(begin, begin + width), row * width);
    });
  }
  return fields;
}
