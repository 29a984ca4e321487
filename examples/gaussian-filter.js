// Blurs a NIfTI volume, such as an MRI scan, and draws a slice across each axis, before and after.
//
//   node examples/gaussian-filter.js SCAN.nii.gz [slices.png]
import { readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { PNG } from 'pngjs';
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';

const SIGMA = 2;
const RADIUS = 4 * SIGMA;
const NIFTI_TYPES = { 2: Uint8Array, 4: Int16Array, 16: Float32Array, 64: Float64Array, 512: Uint16Array };

function readNifti(path) {
  const file = path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path);
  const Type = file.length > 348 && file.readInt32LE(0) === 348 && NIFTI_TYPES[file.readInt16LE(70)];
  if (!Type) throw new Error(`${path} is not a little-endian NIfTI-1 volume of a type that this example reads.`);
  const shape = [46, 44, 42].map((at) => file.readInt16LE(at));
  const { buffer } = new Uint8Array(file.subarray(file.readFloatLE(108)));
  return { Type, shape, cells: new Type(buffer, 0, shape[0] * shape[1] * shape[2]) };
}

/** A Gaussian is separable, so this filters along one axis. */
function gaussianAlong(axis) {
  const offsets = Array.from({ length: 2 * RADIUS + 1 }, (_, index) => index - RADIUS);
  const weightAt = (offset) => Math.exp(-0.5 * (offset / SIGMA) ** 2);
  const total = offsets.reduce((sum, offset) => sum + weightAt(offset), 0);
  return offsets.map((offset) => `${weightAt(offset) / total} * u[${[0, 0, 0].with(axis, offset)}]`).join(' + ');
}

/** The middle slice across each axis. Only the tiles that it cuts are paged in. */
const slicesOf = (grid) =>
  grid.shape.map((length, axis) => ({
    cells: grid.read({ origin: [0, 0, 0].with(axis, length >> 1), shape: grid.shape.with(axis, 1) }),
    width: grid.shape.toSpliced(axis, 1)[1],
  }));

/** Draws rows of slices, each in a square of `side` pixels, with its first row at the bottom. */
function draw(rows, side) {
  const white = Math.max(...rows[0].map(({ cells }) => cells.reduce((a, b) => Math.max(a, b))));
  const picture = new PNG({ width: 3 * side, height: rows.length * side });
  rows.forEach((slices, row) =>
    slices.forEach(({ cells, width }, column) =>
      cells.forEach((value, at) => {
        const [x, y] = [column * side + (at % width), (row + 1) * side - 1 - Math.floor(at / width)];
        picture.data[y * picture.width + x] = Math.round((255 * Math.max(0, Math.min(white, value))) / white);
      }),
    ),
  );
  return PNG.sync.write(picture, { colorType: 0, inputColorType: 0, inputHasAlpha: false });
}

const [path, output = 'slices.png'] = process.argv.slice(2);
if (path) {
  const { Type, shape, cells } = readNifti(path);
  const device = await createDevice({ budget: 16 * MiB });
  const [scan, u] = [Type, Float32Array].map((type) => createGrid(device, type, shape));
  scan.write({}, cells);
  await runStencil({ fields: { u }, constants: { scan }, kernel: 'scan', steps: 1 });
  for (const axis of shape.keys())
    await runStencil({ fields: { u }, kernel: gaussianAlong(axis), boundary: 'reflect', steps: 1 });
  writeFileSync(output, draw([scan, u].map(slicesOf), Math.max(...shape)));
  console.log(`Blurred ${shape.join(' x ')} voxels with a sigma of ${SIGMA}, and wrote ${output}.`);
  for (const grid of [scan, u]) grid.destroy();
  await device.close();
} else {
  console.log('Usage: node examples/gaussian-filter.js SCAN.nii.gz [slices.png]');
}
