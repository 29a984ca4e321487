import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KiB, MiB } from 'resheap';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hostBuffer, hostBuffers, statsOf, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { seededRandom } from '../support/random.js';

const use = (device, object) => device.acquire({ read: [object] }).release();
const rowsOf = (csv) => csv.trim().split('\n').slice(1);

describe('a trace', () => {
  it('has each map, lease, copy and makeResident in order, hits included, in whole pages', async () => {
    const device = await testDevice();
    const [first, twin] = [100, 65 * KiB].map((size) => hostBuffer(device, size, { name: 'tile' }));
    const placed = device.createPlacedResource(device.createHeap({ heapType: 'host', size: MiB, name: 'heap' }), 0, {
      size: 1,
    });
    use(device, first);
    device.startTrace();
    first.map();
    use(device, twin);
    first.read(0, new Uint8Array(1));
    placed.map();
    device.makeResident([twin]);
    expect(device.stopTrace()).toBe(
      'object,size\no1_tile,65536\no2_tile,131072\no1_tile,65536\no3_heap,1048576\no2_tile,131072\n',
    );
  });

  it('has one use for an object that streams through memory', async () => {
    const device = await testDevice({ budget: MiB });
    const large = hostBuffer(device, 4 * MiB);
    device.startTrace();
    large.read(0, new Uint8Array(3 * MiB));
    expect(rowsOf(device.stopTrace())).toEqual(['o1,4194304']);
  });

  it('tells a destroyed object from the one that took its place', async () => {
    const device = await testDevice();
    device.startTrace();
    for (let round = 0; round < 2; round++) {
      const buffer = hostBuffer(device, 1);
      use(device, buffer);
      buffer.destroy();
    }
    expect(rowsOf(device.stopTrace())).toEqual(['o1,65536', 'o2,65536']);
  });

  it('writes names that no spreadsheet takes for a formula, a column or a row', async () => {
    const device = await testDevice();
    device.startTrace();
    for (const name of ['=SUM(A1)', 'a;=1\t@b,"c"\r\n-2', 'höhe[3]']) use(device, hostBuffer(device, 1, { name }));
    expect(rowsOf(device.stopTrace())).toEqual(['o1__SUM_A1_,65536', 'o2_a__1__b__c____2,65536', 'o3_höhe[3],65536']);
  });

  it('says that it is full, and gives up its start only when asked', async () => {
    const device = await testDevice();
    const buffer = hostBuffer(device, 1);
    device.startTrace({ capacity: 2 });
    for (let count = 0; count < 3; count++) use(device, buffer);
    expect(() => device.stopTrace()).toThrow(coded('E_OUTOFMEMORY', /first 2 of 3 uses/));
    expect(rowsOf(device.stopTrace({ truncate: true }))).toHaveLength(2);
  });

  it('refuses calls out of turn, and a capacity that it has no room for', async () => {
    const device = await testDevice({ maxObjects: 16 });
    expect(() => device.stopTrace()).toThrow(coded('DXGI_ERROR_INVALID_CALL'));
    for (const capacity of [0, NaN, 2 ** 30])
      expect(() => device.startTrace({ capacity })).toThrow(coded('E_INVALIDARG'));
    expect(() => device.startTrace({ capacity: 2 ** 24 })).toThrow(coded('E_OUTOFMEMORY', /capacity/));
    device.startTrace();
    expect(() => device.startTrace()).toThrow(coded('DXGI_ERROR_INVALID_CALL'));
  });

  it('lets replay predict what the device paged in', async () => {
    const device = await testDevice({ budget: 512 * KiB, policy: 'lru' });
    const buffers = hostBuffers(device, 20, 64 * KiB);
    for (const buffer of buffers) buffer.write(0, Uint8Array.of(1));
    device.setBudget(0);
    device.trim();
    device.setBudget(512 * KiB);
    const random = seededRandom(1);
    device.startTrace();
    const { bytesPagedIn } = statsOf(device, () =>
      Array.from({ length: 500 }, () => use(device, random.pick(buffers))),
    );
    const folder = mkdtempSync(join(tmpdir(), 'resheap-trace-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'trace.csv'), device.stopTrace());
    const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
    const replayed = JSON.parse(
      execFileSync(process.execPath, [cli, 'replay', join(folder, 'trace.csv'), '--budget', '512KiB', '--json']),
    );
    expect(replayed).toMatchObject({ accesses: 500, objects: 20, budgets: [{ lru: bytesPagedIn }] });
  });
});
