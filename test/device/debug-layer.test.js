import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { KiB, MemoryError, MiB, createDevice } from 'resheap';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { seededRandom } from '../support/random.js';
import { inWorker, inWorkers, temporaryDirectory } from '../support/workers.js';
import { NOTHING, rig } from './debug-support.js';

describe('with no callback', () => {
  function quietWarnings() {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    return warn;
  }

  it('an unmap that throws has unmapped, and kept the bytes', async () => {
    quietWarnings();
    const { device, buffer } = await rig({ debug: true });
    const host = buffer('host');
    host.map()[9] = 5;
    const thrown = await (async () => host.unmap(0, NOTHING))().catch((error) => error);
    expect(thrown).toBeInstanceOf(MemoryError);
    expect(thrown.debugMessage).toMatchObject({ id: 'write-outside-range', offset: 9 });
    expect([host.residency.mapCount, host.read(9, new Uint8Array(1))[0]]).toEqual([0, 5]);
    device.validate();
  });

  it('a map, write, evict, destroy or submission that throws has done nothing', async () => {
    quietWarnings();
    const { device, buffer, copy, queue } = await rig({ debug: true, manual: true });
    const [target, source] = [buffer('host'), buffer('host')];
    source.write(1000, Uint8Array.of(3));
    copy(target, source);
    expect(() => target.map()).toThrow('read-before-fence');
    await expect(target.mapAsync()).rejects.toThrow('read-before-fence');
    expect(() => source.write(1000, Uint8Array.of(4))).toThrow('write-under-queued-read');
    expect(() => device.evict([source])).toThrow('evict-under-queued-work');
    expect(() => source.destroy()).toThrow('destroy-under-queued-work');
    expect(() => copy(target, buffer('host', 'out', 2000, { resident: false }))).toThrow('not-resident-at-submit');
    expect(queue.step(Infinity)).toBe(2);
    expect([target.residency.mapCount, target.read(1000, new Uint8Array(1))[0]]).toEqual([0, 3]);
  });

  it('a close that throws has closed, and printed its warnings', async () => {
    const warn = quietWarnings();
    const { device, buffer } = await rig({ debug: true });
    const host = buffer('host');
    const bytes = host.map();
    host.unmap();
    bytes[0] = 1;
    await expect(device.close()).rejects.toThrow('write-after-unmap');
    expect(device.removedReason).toBeDefined();
    expect(warn).toHaveBeenCalledWith(expect.stringMatching(/live-object.*'suspect'[^]*layer\.test\.js/));
  });
});

describe('across threads', () => {
  it.each([
    [9, ['write-outside-range']],
    [10, []],
  ])('a worker unmaps up to %i what this thread mapped', async (end, expected) => {
    const { device, buffer, messages } = await rig();
    const upload = buffer('upload');
    upload.map(0, NOTHING)[9] = 1;
    const ids = await inWorker(
      device,
      async (_, { handle, end }, { attachDevice, shared }) => {
        const seen = [];
        (await attachDevice(shared, { debug: ({ id }) => seen.push(id) })).open(handle).unmap(0, { begin: 0, end });
        return seen;
      },
      { handle: upload.handle, end },
    );
    expect([ids, messages]).toEqual([expected, []]);
  });

  it.each([true, false])('a worker reads back what this thread queued (waiting: %s)', async (waits) => {
    const { device, buffer, copy, fence } = await rig();
    const readback = buffer('readback');
    copy(readback, buffer('default'));
    const result = inWorker(
      device,
      (device, { handle, fence, waits }) => {
        if (waits) device.open(fence).wait(7);
        return device.open(handle).read(1000, new Uint8Array(1))[0];
      },
      { handle: readback.handle, fence: fence.handle, waits },
    );
    await (waits ? expect(result).resolves.toBe(0) : expect(result).rejects.toThrow('read-before-fence'));
  });

  it('a write after a worker has destroyed the buffer is named here', async () => {
    const { device, buffer, messages } = await rig();
    const host = buffer('host');
    const bytes = host.map();
    await inWorker(device, (device, handle) => device.open(handle).destroy(), host.handle);
    bytes[3] = 1;
    device.validate();
    expect(messages).toMatchObject([{ id: 'write-after-destroy', objectName: 'suspect', offset: 3 }]);
  });

  it('workers that map, lease, write, create and page at once raise nothing', async () => {
    const { device, buffer, messages } = await rig({ budget: MiB });
    const handles = Array.from(
      { length: 12 },
      (_, index) => buffer('host', `b${index}`, 128 * KiB, { resident: false }).handle,
    );
    const raised = await inWorkers(
      3,
      device,
      async (device, { handles, index }, { attachDevice, seededRandom, shared }) => {
        const seen = [];
        await attachDevice(shared, { debug: ({ text }) => seen.push(text) });
        const random = seededRandom(index + 1);
        const pick = (count) => Math.floor(random() * count);
        const buffers = handles.map((handle) => device.open(handle));
        for (let turn = 0; turn < 4000; turn++) {
          const [buffer, at, action] = [buffers[pick(pick(12) + 1)], pick(128 * 1024), pick(5)];
          if (action === 0) {
            buffer.map()[at]++;
            buffer.unmap(0, turn % 2 ? null : { begin: at, end: at + 1 });
          } else if (action === 1) {
            buffer.write(at, Uint8Array.of(turn));
          } else if (action === 2) {
            const fresh = device.createCommittedResource({ heapType: 'host', size: 1000 });
            if (fresh.map()[at % 1000]++) throw new Error('A new buffer was not zero.');
            fresh.destroy();
          } else {
            const lease = device.acquire({ [action === 3 ? 'read' : 'write']: [buffer] });
            const bytes = lease.view(buffer);
            if (action === 4) bytes[at]++;
            lease.release();
          }
        }
        device.validate();
        return seen;
      },
      { handles },
    );
    device.validate();
    expect([...raised.flat(), ...messages]).toEqual([]);
  });

  it.each(['uma', 'non-coherent-uma'])(
    'workers with frames in flight on slots of shared buffers raise nothing, on %s',
    async (adapter) => {
      const { device, buffer, queue, messages } = await rig({ adapter });
      const handles = [queue, buffer('upload'), buffer('readback')].map(({ handle }) => handle);
      const raised = await inWorkers(
        3,
        device,
        async (device, { handles, index }, { attachDevice, shared }) => {
          const seen = [];
          await attachDevice(shared, { debug: ({ text }) => seen.push(text) });
          const [common, upload, readback] = handles.map((handle) => device.open(handle));
          const [queue, list, fence] = [
            index ? common : device.createCommandQueue(),
            device.createCommandList(),
            device.createFence(),
          ];
          for (let frame = 1; frame <= 600; frame++) {
            const begin = (index * 2 + (frame % 2)) * 256;
            const slot = { begin, end: begin + 256 };
            if (frame > 2) {
              fence.wait(frame - 2);
              if (readback.map(0, slot)[begin] !== ((frame - 2) & 255))
                throw new Error(`Frame ${frame - 2} came back wrong.`);
              readback.unmap(0, { begin: 0, end: 0 });
            }
            upload.map(0, { begin: 0, end: 0 }).fill(frame, slot.begin, slot.end);
            upload.unmap(0, slot);
            list.copyBufferRegion(readback, begin, upload, begin, 256);
            list.close();
            queue.executeCommandLists([list]);
            queue.signal(fence, frame);
            list.reset();
          }
          fence.wait(600);
          return seen;
        },
        { handles },
      );
      device.validate();
      expect([...raised.flat(), ...messages]).toEqual([]);
    },
  );
});

it('pools, textures and queues write to watched bytes with no alarm', async () => {
  const { device, messages, submit, queue, fence } = await rig();
  const random = seededRandom(5);
  const pool = device.createPool({ heapType: 'host', heapSize: 128 * KiB });
  const texture = device.createCommittedResource({
    heapType: 'host',
    dimension: 'texture2d',
    format: 'R8_UNORM',
    width: 256,
    height: 256,
    mipLevels: 1,
    layout: '64kb-standard-swizzle',
  });
  const live = [];
  for (let turn = 1; turn <= 300; turn++) {
    const buffer = pool.allocate(1 + Math.floor(random() * 20_000));
    expect(buffer.map().some(Boolean)).toBe(false);
    buffer.map().fill(turn);
    buffer.unmap();
    buffer.unmap();
    if (live.length) submit((list) => list.copyBufferRegion(live[0], 0, buffer, 0, 1));
    queue.signal(fence, turn);
    fence.wait(turn);
    if (live.push(buffer) > 20) live.splice(Math.floor(random() * 20), 1)[0].destroy();
    if (turn % 25 === 0) pool.defragment();
    texture.map();
    texture.unmap();
    await texture[turn % 2 ? 'writeToSubresource' : 'writeToSubresourceAsync'](
      0,
      null,
      new Uint8Array(65536).fill(turn),
    );
    device.validate();
  }
  expect(messages).toEqual([]);
});

it('quarantine takes nothing from a budget that is all of memory', async () => {
  const { device, buffer, messages } = await rig({ budget: MiB, maxMemory: MiB });
  for (let turn = 0; turn < 4; turn++) {
    const host = buffer('host', 'whole', MiB);
    expect(host.map().some(Boolean)).toBe(false);
    host.destroy();
    expect(device.queryVideoMemoryInfo().currentUsage).toBe(0);
  }
  expect(messages).toEqual([]);
});

it('changes no prototype or instance, and leaves other devices alone', async () => {
  function objectsOf(device) {
    const host = device.createCommittedResource({ heapType: 'host', size: 16 });
    const [array, pool] = [device.createPagedArray(Uint8Array, 1), device.createPool({ heapType: 'host' })];
    return [
      host,
      array,
      pool,
      device,
      device.acquire({ read: [host] }),
      device.createCommandQueue(),
      device.createFence(),
      device.connection,
    ];
  }
  const chainOf = (object) => (object ? [object, ...chainOf(Object.getPrototypeOf(object))] : []);
  const membersOf = (object) =>
    Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key)]);
  const prototypesOf = (objects) => objects.flatMap((object) => chainOf(object).slice(1)).map(membersOf);
  const plain = await createDevice({ debug: false });
  onTestFinished(() => plain.close());
  const objects = objectsOf(plain);
  const before = prototypesOf(objects);

  const { device, messages } = await rig();
  const observed = objectsOf(device);
  expect(prototypesOf(observed)).toEqual(before);
  expect(observed.map(Reflect.ownKeys)).toEqual(objects.map(Reflect.ownKeys));
  // The exports of the core are frozen, and a wrapped copy of them is not.
  expect(Object.isFrozen(device.connection.core)).toBe(true);
  objects[0].map()[0] = 1;
  objects[0].unmap(0, NOTHING);
  expect(messages).toEqual([]);
});

it('names the call site in a program that is bundled with the library', async () => {
  const contents = `import { createDevice } from 'resheap';
    const device = await createDevice({ debug: ({ callSite }) => console.log(callSite) });
    const buffer = device.createCommittedResource({ heapType: 'upload', size: 16 });
    function read() { buffer.read(0, new Uint8Array(1)); }
    function trace() { buffer.mapTraced(0, { begin: 0, end: 0 }).getUint8(0); }
    function end() { buffer.unmap(0, { begin: 0, end: 17 }); }
    read(); trace(); end();`;
  const outfile = join(temporaryDirectory(), 'program.mjs');
  const stdin = { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  await build({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', tsconfigRaw: {} });
  expect(execFileSync(process.execPath, [outfile], { encoding: 'utf8' })).toMatch(
    /^read\d* .*\ntrace\d* .*\nend\d* .*\n$/,
  );
});

describe('every way to the same bytes raises the same', () => {
  const viewed =
    (access) =>
    ({ device, array }) => {
      const lease = device.acquire({ [access]: [array.chunk(0)] });
      const data = lease.view(array.chunk(0));
      return [data, () => lease.release()];
    };
  const swept =
    (access, method) =>
    async ({ array }) => {
      const turns = array[method]({ access });
      return [(await turns.next()).value.data, () => turns.return()];
    };
  const leases = (access) => [viewed(access), swept(access, 'chunks'), swept(access, 'chunksAsync')];
  const transfers = (method) =>
    [method, `${method}Async`].flatMap((name) => [
      ({ array }) => array.chunk(0)[name](1500, new Uint8Array(1)),
      ({ array }) => array[name](1500, new Uint8Array(1)),
    ]);
  const using = (misuse) => (open) => async (tools) => misuse(...(await open(tools)), tools);
  const WAYS = [
    [
      'read-before-fence',
      1500,
      transfers('read'),
      ({ array, buffer, copy }) => copy(array.chunk(0), buffer('default')),
    ],
    ['read-before-fence', 1000, leases('read'), ({ array, buffer, copy }) => copy(array.chunk(0), buffer('default'))],
    [
      'write-under-queued-read',
      1500,
      transfers('write'),
      ({ array, buffer, copy }) => copy(buffer('default'), array.chunk(0)),
    ],
    [
      'write-after-release',
      7,
      [...transfers('read'), ...transfers('write')],
      ({ array }) => {
        const [{ data }] = array.chunks();
        data[7] = 1;
      },
    ],
    [
      'write-through-read-lease',
      7,
      leases('read').map(
        using(async (data, release) => {
          data[7] = 1;
          await release();
        }),
      ),
    ],
    [
      'write-after-release',
      7,
      leases('write').map(
        using(async (data, release, { device }) => {
          await release();
          data[7] = 1;
          device.validate();
        }),
      ),
    ],
  ];

  it.each(WAYS)('%s at %i (%#)', async (id, offset, ways, prepare) => {
    for (const way of ways) {
      const tools = await rig({ manual: true });
      tools.array = tools.device.createPagedArray(Uint8Array, 64 * KiB, { name: 'grid' });
      tools.device.makeResident([tools.array.chunk(0)]);
      prepare?.(tools);
      await way(tools);
      expect(tools.messages).toMatchObject([{ id, offset, objectName: 'grid[0]' }]);
    }
  });
});

it('refuses an option that is neither a boolean nor a function', async () => {
  await expect(createDevice({ debug: 'yes' })).rejects.toMatchObject({ code: 'E_INVALIDARG' });
});
