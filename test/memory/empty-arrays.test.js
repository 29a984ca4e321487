import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { inWorker, temporaryDirectory } from '../support/workers.js';

function headerOnly() {
  const file = join(temporaryDirectory(), 'header.raw');
  fs.writeFileSync(file, 'header');
  return file;
}

test.each([
  ['in the store', () => ({})],
  ['with a chunk length', () => ({ chunkLength: 10 })],
  ['after a header', () => ({ file: headerOnly(), offset: 6 })],
  ['writable, after a header', () => ({ file: headerOnly(), offset: 6, access: 'read-write' })],
  ['from a source', () => ({ source: { url: 'data:text/javascript,export default () => ({ read: () => 0 })' } })],
])('an array of length 0 works %s', async (_, optionsOf) => {
  const device = await testDevice();
  const options = optionsOf();
  const array = device.createPagedArray(Float32Array, 0, options);
  expect([array.length, array.chunkCount, ...array.chunks(), ...array.read(0, new Float32Array(0))]).toEqual([0, 0]);
  if (!array.isReadOnly) array.write(0, new Float32Array(0));
  expect(() => array.read(0, new Float32Array(1))).toThrow(coded('E_INVALIDARG', /passes the end/));
  expect(() => array.chunk(0)).toThrow(coded('E_INVALIDARG', /index/));
  expect(
    await inWorker(
      device,
      (device, handle) => [device.open(handle).length, ...device.open(handle).chunks()],
      array.handle,
    ),
  ).toEqual([0]);
  expect(device.dump().Total.AllocationCount).toBe(0);
  await array.flushAsync();
  await array.close();
  expect(device.stats().objectCount).toBe(0);
  if (options.file) expect(fs.readFileSync(options.file, 'utf8')).toBe('header');
});

test('an array of length 0 creates an empty file', async () => {
  const file = join(temporaryDirectory(), 'empty.raw');
  await (await testDevice()).createPagedArray(Uint8Array, 0, { file, access: 'read-write' }).close();
  expect(fs.statSync(file).size).toBe(0);
});
