import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PNG } from 'pngjs';
import { createDevice } from 'resheap';
import { createGrid, openGrid, saveGrid } from 'resheap/grid';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { erodeRun } from '../support/erosion.js';
import { seededRandom } from '../support/random.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const TALUS = 0.7;

let folder;
beforeEach(() => void (folder = fs.mkdtempSync(join(tmpdir(), 'resheap-demo-'))));
afterEach(() => fs.rmSync(folder, { recursive: true }));

const at = (name) => join(folder, name);
const bytesOf = (cells) => Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength);
const read = (name) => new Float32Array(new Uint8Array(fs.readFileSync(at(name))).buffer);

function demo(line, nodeOptions = []) {
  return spawnSync(process.execPath, [...nodeOptions, CLI, 'demo', ...line.split(' ')], {
    cwd: folder,
    encoding: 'utf8',
    timeout: 50_000,
  });
}

function run(line) {
  const { status, stdout, stderr } = demo(`${line} --output out.f32`);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return { stdout, heights: read('out.f32'), picture: PNG.sync.read(fs.readFileSync(at('terrain.png'))) };
}

function expectFailure({ status, stderr }, pattern) {
  expect({ status, lines: stderr.trim().split('\n').length }, stderr).toEqual({ status: 1, lines: 1 });
  expect(stderr).toMatch(pattern);
}

function roughGround(length) {
  const random = seededRandom(length);
  return new Float32Array(length).map(() => 6 * random());
}

function saveInput(cells) {
  fs.writeFileSync(at('in.f32'), bytesOf(cells));
  return cells;
}

/** The whole grid in one array, inside a frame of NaN: no device, tiles or Wasm. */
function erodeInMemory(start, width, steps) {
  const [cells, row] = [start.slice(), width + 2];
  const begins = Array.from({ length: cells.length / width }, (_, y) => (y + 1) * row + 1);
  let u = new Float32Array((begins.length + 2) * row).fill(NaN);
  begins.forEach((begin, y) => u.set(cells.subarray(y * width, (y + 1) * width), begin));
  for (let step = 0; step < steps; step++) {
    const call = { now: { u }, next: { u: u.slice() }, strides: [row], params: { talus: TALUS } };
    for (const begin of begins) erodeRun({ ...call, begin, end: begin + width });
    ({ u } = call.next);
  }
  begins.forEach((begin, y) => cells.set(u.subarray(begin, begin + width), y * width));
  // Copying a signalling NaN as a number changes it.
  const [bits, startBits] = [cells, start].map(({ buffer }) => new Uint32Array(buffer));
  start.forEach((value, cell) => Number.isNaN(value) && (bits[cell] = startBits[cell]));
  return cells;
}

const expectSameBits = (actual, expected) => expect(bytesOf(actual).equals(bytesOf(expected))).toBe(true);

describe('the erosion', () => {
  it('equals the textbook step from one grid into another, to rounding', () => {
    const [width, height] = [23, 17];
    const start = roughGround(width * height);
    const eroded = erodeInMemory(start, width, 1);
    start.forEach((here, cell) => {
      let gain = 0;
      for (const [dx, dy] of [
        [-1, -1],
        [0, -1],
        [1, -1],
        [-1, 0],
        [1, 0],
        [-1, 1],
        [0, 1],
        [1, 1],
      ]) {
        const [x, y] = [(cell % width) + dx, Math.floor(cell / width) + dy];
        if (x < 0 || x >= width || y < 0 || y >= height) continue;
        const drop = start[y * width + x] - here;
        gain += Math.sign(drop) * Math.max(0, Math.abs(drop) - TALUS * Math.hypot(dx, dy));
      }
      expect(eroded[cell]).toBeCloseTo(here + gain / 8, 4);
    });
  });

  /** The made terrain before and after, which all these runs share. */
  let made, eroded;
  it.each([
    [1, '192KiB'],
    [2, '384KiB'],
    [4, '768KiB'],
    [2, '1mb'],
    [4, '64MiB'],
  ])('of a made terrain is bit-identical to a run in memory, on %i threads within %s', (threads, budget) => {
    made ??= run('--size 601 --steps 0 --threads 3').heights;
    eroded ??= erodeInMemory(made, 601, 5);
    const { heights } = run(`--size 601 --steps 5 --threads ${threads} --budget ${budget}`);
    expect(bytesOf(heights).equals(bytesOf(made))).toBe(false);
    expectSameBits(heights, eroded);
  });

  it('of a made terrain has the bits that it had in version 0.1.0', () => {
    const { heights } = run('--size 333 --steps 30');
    expect(createHash('sha256').update(heights).digest('hex').slice(0, 16)).toBe('a799d31818b2a571');
  });

  it.each([
    [1, 1, 2],
    [1, 40_001, 2],
    [40_001, 1, 2],
    [2, 3, 7],
    [4, 9, 4],
    [5, 5, 5],
    [16_385, 31, 2],
    [333, 777, 9],
  ])('of an input of %i x %i cells on %i threads is bit-identical to a run in memory', (width, height, threads) => {
    const start = saveInput(roughGround(width * height));
    const { heights } = run(
      `--input in.f32 --width ${width} --steps 4 --talus ${TALUS} --threads ${threads} --budget 1728KiB`,
    );
    expectSameBits(heights, erodeInMemory(start, width, 4));
    expectSameBits(read('in.f32'), start);
  });

  it('leaves cells without data as they are, conserves the rest, and draws them transparent', () => {
    const start = roughGround(67 * 50);
    const marks = [0x7fc00000, 0x7f800001, 0xffc12345, 0x7f800000, 0xff800000, 0xff7fffff];
    const isHole = (cell) => cell % 11 < 2;
    new Uint32Array(start.buffer).forEach((_, cell, bits) => isHole(cell) && (bits[cell] = marks[cell % marks.length]));
    saveInput(start);
    const { heights, picture } = run(`--input in.f32 --width 67 --steps 20 --talus ${TALUS}`);
    const holesOf = (cells) => new Uint32Array(cells.buffer).filter((_, cell) => isHole(cell));
    const massOf = (cells) => cells.reduce((sum, value, cell) => (isHole(cell) ? sum : sum + value), 0);
    expect(holesOf(heights)).toEqual(holesOf(start));
    expect(massOf(heights)).toBeCloseTo(massOf(start), 2);
    expectSameBits(heights, erodeInMemory(start, 67, 20));
    expect(start.every((_, cell) => picture.data[cell * 4 + 3] === (isHole(cell) ? 0 : 255))).toBe(true);
  });

  it('treats the value given to --nodata in the same way', () => {
    const start = roughGround(40 * 30).map((value, cell) => (cell % 7 ? value : NaN));
    const marked = (cells) => cells.map((value) => (Number.isNaN(value) ? -9999 : value));
    saveInput(marked(start));
    const { heights } = run(`--input in.f32 --width 40 --steps 6 --talus ${TALUS} --nodata -9999`);
    expectSameBits(heights, marked(erodeInMemory(start, 40, 6)));
  });

  it('finds a talus in the units of the input', () => {
    const ground = roughGround(64 * 64);
    for (const unit of [1e-3, 1e4]) {
      saveInput(ground.map((value) => value * unit));
      const talus = Number(/talus of ([^,]+),/.exec(run('--input in.f32 --width 64 --steps 1').stdout)[1]);
      // A quarter of the differences of two uniform numbers exceed half their range.
      expect(talus / unit).toBeCloseTo(3, 0);
    }
  });
});

describe('an input', () => {
  const hills = Float32Array.from({ length: 64 * 64 }, (_, cell) =>
    Math.round(1500 + 90 * Math.sin((cell % 64) / 5) * Math.cos((cell >> 6) / 7)),
  );
  const line = `--input in.f32 --width 64 --steps 2 --talus ${TALUS} --threads 1`;

  it.each([
    ['--type float32 --byte-order big', () => bytesOf(hills.slice()).swap32()],
    ['--type int16 --byte-order big', () => bytesOf(Int16Array.from(hills)).swap16()],
    ['--type float64 --byte-order little', () => Float64Array.from(hills)],
  ])('that needs %s is refused without, and then gives the same heights', (flags, bytes) => {
    saveInput(bytes());
    expectFailure(demo(line), new RegExp(`Try ${flags}`));
    expectSameBits(run(`${line} ${flags}`).heights, erodeInMemory(hills, 64, 2));
  });

  it('of the right type in the wrong byte order is refused', () => {
    saveInput(bytesOf(Int16Array.from(hills)).swap16());
    expectFailure(demo(`${line} --type int16`), /Try --type int16 --byte-order big/);
  });

  it('with an undeclared mark for missing cells is refused, but not a sea that is as deep', () => {
    saveInput(hills.slice().fill(-9999, 200, 210));
    expectFailure(demo(line), /--nodata -9999/);
    const sea = saveInput(hills.map((height) => height - 1410 - 9999));
    expectSameBits(run(line).heights, erodeInMemory(sea, 64, 2));
  });

  it('may be a Zarr array that names its mark, and the output a .npy file', async () => {
    const device = await createDevice();
    const dem = createGrid(device, Int16Array, [64, 64]);
    dem.write({}, Int16Array.from(hills).fill(-32768, 200, 210));
    await saveGrid(dem, at('in.zarr'), { fillValue: -32768, chunks: [20, 30] });
    expect(demo(`--input in.zarr --steps 2 --talus ${TALUS} --threads 1 --output out.npy`).stderr).toBe('');
    const expected = erodeInMemory(hills.slice().fill(NaN, 200, 210), 64, 2).fill(-32768, 200, 210);
    expectSameBits((await openGrid(device, at('out.npy'))).read(), expected);
    await device.close();
  });
});

describe('resheap demo', () => {
  it('reports its figures, takes many steps in a pass, and draws a large grid smaller', () => {
    const { stdout, picture } = run('--size 2048 --budget 4MiB --steps 20 --threads 1');
    expect(stdout).toMatch(/16 MiB: 4\.0x the budget[^]*\d+ million cells\/s[^]*Peak memory [\d.]+ MiB/);
    const pagedIn = Number(/([\d.]+) MiB in/.exec(stdout)[1]);
    expect(Number(/at (\d+) steps a pass/.exec(stdout)[1])).toBeGreaterThan(4);
    // Drawing twice and writing the output read the grid three times. A step in each pass would read it twenty more.
    expect(pagedIn).toBeGreaterThan(4 * 12);
    expect(pagedIn).toBeLessThan(10 * 16);
    expect([picture.width, picture.height]).toEqual([1024, 1024]);
    expect(new Set(new Uint32Array(new Uint8Array(picture.data).buffer)).size).toBeGreaterThan(10_000);
  });

  it.each([
    ['--input missing.f32 --width 4', /missing\.f32 does not exist/],
    ['--input . --width 4', /is inside --input/],
    ['--input in.f32 --width 10 --type half', /--type must be one of/],
    ['--input in.f32 --width 7', /400 bytes.*rows of 7/],
    ['--input in.f32', /give --width/],
    ['--input in.f32 --width 10 --size 10', /--size/],
    ['--width 10', /--input/],
    ['--size 0', /--size/],
    ['--size 1e99', /--size/],
    ['--steps -1', /--steps/],
    ['--threads 1.5', /--threads/],
    ['--talus NaN', /--talus/],
    ['--input in.f32 --width 10 --nodata none', /--nodata/],
    ['--budget lots', /--budget/],
    ['--budget 1TiB', /--budget must be at most 3840MiB/],
    ['--budget 100kb', /too small.*--budget 192KiB/],
    ['--output nowhere/out.f32', /--output.*cannot be written/],
    ['--image .', /--image.*not a regular file/],
    ['--output ./terrain.png', /same file/],
  ])('refuses %s in one line, and writes nothing', (line, pattern) => {
    saveInput(roughGround(100));
    expectFailure(demo(line), pattern);
    expect(fs.readdirSync(folder)).toEqual(['in.f32']);
  });

  it('never writes to its input, under any name', () => {
    const start = saveInput(roughGround(100));
    fs.linkSync(at('in.f32'), at('hard'));
    fs.symlinkSync('in.f32', at('soft'));
    for (const option of ['--output', '--image']) {
      for (const name of ['in.f32', 'hard', 'soft'])
        expectFailure(demo(`--input in.f32 --width 10 ${option} ${name}`), /same file as --input/);
    }
    expectSameBits(read('in.f32'), start);
  });

  /** Runs the demo over an earlier output, with a fault that every thread loads first. */
  function expectCleanFailure(fault, pattern, threads = 3) {
    fs.writeFileSync(at('fault.cjs'), fault);
    fs.writeFileSync(at('out.f32'), 'earlier');
    const line = `--size 600 --budget ${threads * 320}KiB --threads ${threads} --steps 9 --output out.f32`;
    expectFailure(demo(line, ['--require', at('fault.cjs')]), pattern);
    expect(fs.readFileSync(at('out.f32'), 'utf8')).toBe('earlier');
    expect(fs.readdirSync(folder).sort()).toEqual(['fault.cjs', 'out.f32']);
  }

  it.each([3, 20])('fails when one of %i workers dies in the middle of the run', (threads) => {
    expectCleanFailure(
      `
      const { parentPort } = require('node:worker_threads');
      const on = parentPort?.on.bind(parentPort);
      if (on) parentPort.on = (event, listener) => on(event, (order) => (order?.sweep?.step > 0 ? process.exit(3) : listener(order)));`,
      /A worker/,
      threads,
    );
  });

  it('keeps the earlier output when the disk fills', () => {
    expectCleanFailure(
      `
      const fs = require('node:fs');
      const { writeSync } = fs;
      let calls = 0;
      fs.writeSync = (...args) => {
        if (args[1] instanceof Float32Array && ++calls === 3) throw new Error('ENOSPC: no space left on device');
        return writeSync(...args);
      };`,
      /out\.f32 was not written: ENOSPC/,
    );
  });
});
