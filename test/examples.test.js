// Each example checks its own result, and exits with an error if that is wrong.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { PNG } from 'pngjs';
import { expect, it } from 'vitest';
import { hasSharedData, sharedDataPath } from './support/shared-data.js';
import { temporaryDirectory } from './support/workers.js';

const FOLDER = fileURLToPath(new URL('../examples', import.meta.url));
const examples = readdirSync(FOLDER)
  .map((name) => (name.endsWith('.js') ? name : join(name, 'main.js')))
  .filter((path) => existsSync(join(FOLDER, path)));

const run = (path, ...args) =>
  spawnSync(process.execPath, [join(FOLDER, path), ...args], { encoding: 'utf8', timeout: 50_000 });

it.each(examples)('examples/%s runs, prints something and exits by itself', (path) => {
  const { status, stdout, stderr } = run(path);
  expect(status, stderr).toBe(0);
  expect(stdout.trim()).not.toBe('');
});

it.skipIf(!hasSharedData)('examples/gaussian-filter.js draws slices of an MRI scan, blurred in all three axes', () => {
  const scan = sharedDataPath('arrays/grids/CIT168toMNI152-2009c_T1w_brain.nii.gz');
  const output = join(temporaryDirectory(), 'slices.png');
  const { status, stderr } = run('gaussian-filter.js', scan, output);
  expect(status, stderr).toBe(0);

  const [voxels, picture] = [gunzipSync(readFileSync(scan)).subarray(352), PNG.sync.read(readFileSync(output))];
  const offsets = Array.from({ length: 17 }, (_, index) => index - 8);
  /** A voxel away from the edges, with the whole kernel at once. */
  function blurred(z, y, x) {
    let [sum, total] = [0, 0];
    for (const [k, j, i] of offsets.flatMap((k) => offsets.flatMap((j) => offsets.map((i) => [k, j, i])))) {
      const weight = Math.exp(-(k * k + j * j + i * i) / 8);
      sum += weight * voxels[((z + k) * 198 + y + j) * 165 + x + i];
      total += weight;
    }
    return sum / total;
  }
  const pixel = (row, column, up, across) =>
    picture.data[4 * (((row + 1) * 198 - 1 - up) * 594 + column * 198 + across)];
  const gain = pixel(0, 0, 60, 60) / voxels[(84 * 198 + 60) * 165 + 60];
  expect(gain).toBeGreaterThanOrEqual(1);
  for (const at of [30, 55, 80, 105, 130]) {
    const expected = [blurred(84, at, 70), blurred(at, 99, 70), blurred(at, 70, 82)];
    expected.forEach((value, column) => expect(Math.abs(pixel(1, column, at, 70) - gain * value)).toBeLessThan(2));
  }
});

it("the pages' server refuses an example that is not a page", () => {
  const { status, stderr } = run('web/serve.js', '--example', 'piscina');
  expect(status).toBe(1);
  expect(stderr).toMatch(/--example must be one of .*web, webgpu.*, not 'piscina'/);
});
