// What stops.js stops. A scenario sets a world up through the first connection, and returns what the victim does in it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { getCopyableFootprints } from 'resheap';
import { Access, Goal, Mode, Status, ThreadRole, Word } from './abi.js';
import { HOST, PAGE, WALL } from './stop-world.js';
import { contentsOf, firstDifference, pattern } from '../support/patterns.js';

const nines = (length) => new Uint8Array(length).fill(9);

function fragmentedPool(world) {
  const [pool, ...resources] = world.pool([1024, 9000, 30_000, 20_000, 20_000, 5000]);
  for (const index of [0, 2, 4]) world.mayChange(resources[index]).destroy();
  return pool;
}

export const SCENARIOS = {
  'creating and destroying'(world) {
    const doomed = world.mayChange(world.buffer(PAGE + 1));
    world.pageOut();
    const kept = world.buffer(100);
    world.device.setResidencyPriority([kept], 5);
    world.afterwards.push(() => assert.equal(kept.residency.priority, 5));
    return () => {
      const { device } = world;
      device.createCommittedResource({ heapType: 'host', size: PAGE, name: 'new' });
      doomed.destroy();
      device.createPagedArray(Uint8Array, 3 * PAGE, { chunkLength: PAGE }).destroy();
      device.createBarrier(1).wait();
    };
  },
  'a heap that outlives its handle'(world) {
    const heap = world.owner.createHeap({ ...HOST, size: 2 * PAGE });
    const kept = world.keep(world.owner.createPlacedResource(heap, 0, { size: 500 }));
    const theirs = world.open(heap);
    return () => {
      const placed = world.device.createPlacedResource(theirs, PAGE, { size: 100 });
      placed.map();
      placed.unmap();
      placed.map();
      theirs.destroy();
      placed.destroy();
      world.mayChange(kept).destroy();
    };
  },
  paging(world) {
    const [stored, resident] = [world.buffer(PAGE + 5), world.buffer(300)];
    world.pageOut();
    const dirty = world.buffer(PAGE + 9);
    world.owner.setBudget(3 * PAGE);
    return () => {
      const { device } = world;
      device.acquire({ write: [stored] }).release();
      device.makeResident([resident]);
      device.evict([resident]);
      dirty.map();
      dirty.unmap();
      device.setResidencyPriority([dirty], 'low');
      device.prefetch([stored]);
      device.setBudget(PAGE);
    };
  },
  'waiting for room'(world) {
    const [wanted, held] = [world.buffer(100), world.buffer(100)];
    world.pageOut();
    const large = world.owner.createCommittedResource({ ...HOST, size: WALL - PAGE });
    const leases = [world.owner.acquire({ read: [large] }), world.device.acquire({ read: [held] })];
    world.afterwards.push(() => leases[0].release());
    // A dead thread's lease has ended, and a live one's must have stayed.
    const { threadsLost } = world.owner.stats();
    world.afterwards.push(() => {
      const isAlive = world.owner.stats().threadsLost === threadsLost;
      assert.equal(held.residency.leaseCount, Number(isAlive));
      if (isAlive) leases[1].release();
    });
    return () => {
      try {
        world.device.acquire({ read: [wanted] }, { timeout: 0 });
      } catch (error) {
        if (error.code !== 'DXGI_ERROR_WAIT_TIMEOUT') throw error;
      }
    };
  },
  windows(world) {
    const [written, read] = [world.mayChange(world.buffer(PAGE + 100), 9), world.buffer(200)];
    world.pageOut();
    world.owner.setBudget(0);
    return () => {
      written.write(PAGE - 10, nines(20));
      read.read(0, new Uint8Array(10));
      world.device.trim();
    };
  },
  'whole pages written'(world) {
    const written = world.mayChange(world.buffer(PAGE + 100), 9);
    world.pageOut();
    return () => {
      written.write(0, nines(PAGE + 10));
      written.write(PAGE + 20, nines(10));
    };
  },
  compaction(world) {
    const gaps = [world.owner.createCommittedResource({ heapType: 'host', size: PAGE })];
    world.buffer(2 * PAGE + 7, { resident: true });
    gaps.push(world.owner.createCommittedResource({ heapType: 'host', size: PAGE }));
    world.owner.createCommittedResource({ heapType: 'host', size: 3 * PAGE });
    for (const gap of gaps) gap.destroy();
    return () => world.device.createCommittedResource({ heapType: 'host', size: 2 * PAGE });
  },
  evacuation(world) {
    world.buffer(PAGE, { resident: true });
    const rest = [1, 1, 1, 4].map((pages) =>
      world.owner.createCommittedResource({ heapType: 'host', size: pages * PAGE }),
    );
    for (const [index, buffer] of rest.entries()) buffer[index % 2 ? 'map' : 'destroy']();
    return () => world.device.createCommittedResource({ heapType: 'host', size: 2 * PAGE });
  },
  'background work'(world) {
    const wanted = [world.buffer(PAGE + 5), world.buffer(300)];
    world.pageOut();
    world.buffer(PAGE + 9);
    world.owner.setBudget(3 * PAGE);
    const { core, driver } = world.device.connection;
    return () => {
      try {
        // As the service thread does, which may take some of it.
        world.device.prefetch(wanted);
        while (core.takeBackgroundJob() === Status.Run) driver.run(core.currentJob());
      } catch (error) {
        core.abandon(0);
        throw error;
      }
    };
  },
  'clearing up after another thread'(world) {
    const loading = world.buffer(PAGE + 1);
    world.pageOut();
    const [leased, array, other] = [world.buffer(100), world.fileArray(), world.bystander];
    world.keep(array);
    const token = other.tokenOfThread(1);
    const id = other.join(ThreadRole.Guest, token, other.lifeDescriptorOf(1), true);
    for (const { record, generation } of [leased, loading]) {
      const request = other.openRequest(Goal.Lease, Mode.Blocking);
      other.addMember(request, record, generation, Access.Write);
      other.advanceRequest(request);
    }
    other.sealPagedArray(array.record, array.generation, true);
    // The call may have been stopped before it began.
    world.afterwards.push(() => other.markDead(id, token));
    return () => {
      other.markDead(id, token);
      world.device.stats();
    };
  },
  'a barrier'(world) {
    const barrier = world.owner.createBarrier(2);
    const theirs = world.open(barrier);
    // A death breaks it. Otherwise the owner must find nobody there.
    world.afterwards.push(() => assert.throws(() => barrier.wait({ timeout: 0 }), { code: /TIMEOUT|ABORT/ }));
    return () => {
      try {
        theirs.wait({ timeout: 0 });
      } catch (error) {
        if (error.code !== 'DXGI_ERROR_WAIT_TIMEOUT') throw error;
      }
    };
  },
  'box copies'(world) {
    const { owner } = world;
    const bytes = pattern(512, 5);
    const [source, target] = [0, 1].map(() => owner.createCommittedResource({ heapType: 'host', size: 512 }));
    const desc = { dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 64, height: 2 };
    const image = { resource: owner.createCommittedResource({ heapType: 'default', ...desc }), subresource: 0 };
    const [footprint] = getCopyableFootprints(desc).subresources;
    world.keep(source, bytes);
    world.expect(target, bytes);
    const queue = world.queue((list) => {
      list.copyTextureRegion(image, 0, 0, 0, { resource: source, footprint });
      list.copyTextureRegion({ resource: target, footprint }, 0, 0, 0, image);
    });
    return () => queue.step(2);
  },
  overwriting(world) {
    const heap = world.owner.createHeap({ ...HOST, size: 2 * PAGE });
    const place = (offset) => world.keep(world.owner.createPlacedResource(heap, offset, { size: 300 }));
    const [whole, part] = [world.mayChange(world.buffer(PAGE + 50), 0), world.mayChange(place(0), 0)];
    place(PAGE);
    world.pageOut();
    return () => world.device.acquire({ overwrite: [whole, part] }).release();
  },
  'pools growing and shrinking'(world) {
    const [pool, , leased, freed] = world.pool([300, 700, 900]);
    const lease = world.owner.acquire({ read: [world.owner.open(leased.handle)] });
    const before = lease.view(world.owner.open(leased.handle)).slice();
    const view = lease.view(world.owner.open(leased.handle));
    const ours = world.owner.open(pool.handle);
    world.expectOnlyHeapsOf(ours);
    world.afterwards.push(() => {
      assert.equal(firstDifference(contentsOf(ours.allocate(600)), new Uint8Array(600)), -1);
      assert.equal(firstDifference(view, before), -1, 'a leased range was given away');
      lease.release();
    });
    return () => {
      world.mayChange(leased).destroy();
      world.mayChange(freed).destroy();
      pool.allocate(500);
      pool.allocate({ size: 100, dedicated: true }).destroy();
    };
  },
  'part of a heap'(world) {
    const heap = world.owner.createHeap({ ...HOST, size: 3 * PAGE });
    const place = (page) => world.keep(world.owner.createPlacedResource(heap, page * PAGE, { size: 300 }));
    const [kept, zeroed] = [place(0), world.mayChange(place(1), 0), place(2)];
    world.pageOut();
    return () => {
      world.device.acquire({ read: [kept], overwrite: [zeroed, kept] }).release();
      world.device.acquire({ read: [kept] }).release();
    };
  },
  'destroying a pool'(world) {
    const [pool, ...resources] = world.pool([30_000, 30_000, 30_000]);
    for (const resource of resources) world.mayChange(resource);
    return () => pool.destroy();
  },
  defragmenting(world) {
    const pool = fragmentedPool(world);
    return () => pool.defragment();
  },
  'arrays on one file'(world) {
    const bytes = pattern(2 * PAGE, 1);
    writeFileSync(world.file, bytes);
    const array = world.fileArray();
    const theirs = world.mayChange(world.expect(array, bytes), 9);
    world.afterwards.push(() => {
      array.flush();
      assert.equal(firstDifference(readFileSync(world.file), array.read(0, new Uint8Array(array.length))), -1);
    });
    return () => {
      theirs.write(5, nines(10));
      const rival = world.device.createPagedArray(Uint8Array, 2 * PAGE, { file: world.file, chunkLength: PAGE });
      rival.read(0, new Uint8Array(20));
      world.device.acquire({ read: [rival.chunk(0)] }).release();
      theirs.write(50, nines(10));
      rival.destroy();
      theirs.flush();
    };
  },
  'leases that share frames'(world) {
    const bytes = pattern(2 * PAGE, 1);
    writeFileSync(world.file, bytes);
    const writer = world.expect(world.fileArray(), bytes);
    const ours = world.owner.createPagedArray(Uint8Array, 2 * PAGE, { file: world.file, chunkLength: PAGE });
    const reader = world.expect(ours, bytes);
    const { device } = world;
    const held = device.acquire({ read: [reader.chunk(0)] });
    const { threadsLost } = world.owner.stats();
    world.afterwards.push(() => world.owner.stats().threadsLost === threadsLost && held.release());
    return () => device.acquire({ read: [reader.chunk(1)], write: [writer.chunk(0), writer.chunk(1)] }).release();
  },
  'submitting work'(world) {
    const source = world.keep(world.owner.createCommittedResource({ heapType: 'host', size: 100 }), nines(100));
    const target = world.mayChange(world.buffer(100, { resident: true }), 9);
    const queue = world.queue(() => {});
    const fence = world.open(world.owner.createFence(5));
    return () => {
      const list = world.device.createCommandList();
      for (let i = 0; i < 6; i++) list.copyBufferRegion(target, i, source, i, 1);
      list.close();
      queue.executeCommandLists([list]);
      fence.signal(1);
      fence.wait(1);
      fence.destroy();
      const other = world.device.createCommandQueue({ manual: true });
      other.signal(world.device.createFence(), 1);
      other.destroy();
    };
  },
  'running a queue that pages'(world) {
    const bytes = pattern(PAGE + 9, 7);
    const [source, target] = [0, 1].map(() => world.owner.createCommittedResource({ ...HOST, size: bytes.length }));
    world.keep(source, bytes);
    world.expect(target, bytes);
    world.pageOut();
    const queue = world.queue((list) => list.copyResource(target, source), { makeResident: true });
    world.afterwards.push(() =>
      assert.deepEqual(
        [source, target].map(({ residency }) => residency.residencyCount),
        [0, 0],
      ),
    );
    return () => queue.step(2);
  },
  'running whichever queue is ready, as the service thread does'(world) {
    const { owner, words } = world;
    const { core } = world.device.connection;
    const CLOSED = 0x5eed5eed;
    const source = owner.createCommittedResource({ heapType: 'host', size: 100 });
    const target = owner.createCommittedResource({ heapType: 'host', size: 100 });
    const [gate, done, list] = [owner.createFence(CLOSED), owner.createFence(), owner.createCommandList()];
    world.keep(source, nines(100));
    world.expect(target, nines(100));
    list.copyResource(target, source);
    list.close();
    const queue = owner.createCommandQueue();
    queue.wait(gate, CLOSED + 1);
    queue.executeCommandLists([list]);
    queue.signal(done, 1);
    const gateWord = words.indexOf(CLOSED, gate.record / 4);
    world.afterwards.push(() => {
      gate.signal(CLOSED + 1);
      done.wait(1, { timeout: 5000 });
    });
    return () => {
      // A signal would wake the service thread, which would take the work.
      words[gateWord]++;
      try {
        while (core.runQueues(Mode.Service, false) === Status.Again);
      } catch (error) {
        // As every caller does that outlives an exception.
        core.abandon(0);
        throw error;
      }
    };
  },
  'tiles and the CPU cache'(world) {
    const { owner } = world;
    const bytes = pattern(200, 3);
    const source = owner.createCommittedResource({ heapType: 'upload', size: 200 });
    const target = owner.createCommittedResource({ heapType: 'readback', size: 200 });
    const [heap, sparse] = [
      owner.createHeap({ heapType: 'default', size: PAGE }),
      owner.createReservedResource({ size: PAGE }),
    ];
    source.write(0, bytes);
    const theirs = world.expect(target, bytes);
    const queue = world.queue((list, queue) => {
      queue.updateTileMappings(sparse, { heap, ranges: [{ heapOffset: 0 }] });
      list.copyBufferRegion(sparse, 0, source, 0, 200);
      list.copyBufferRegion(target, 0, sparse, 0, 200);
    });
    return () => {
      queue.step(3);
      theirs.read(0, new Uint8Array(200));
    };
  },
  'enqueued residency'(world) {
    const buffers = [world.buffer(100), world.buffer(200)];
    const fence = world.owner.createFence();
    const theirs = world.open(fence);
    world.pageOut();
    world.afterwards.push(() => {
      world.owner.enqueueMakeResident([], fence, 2);
      fence.wait(2, { timeout: 5000 });
      const [first, second] = buffers.map(({ residency }) => residency.residencyCount);
      assert(first === second && first <= 1, `the counts are ${first} and ${second}`);
    });
    return () => {
      world.device.enqueueMakeResident(buffers, theirs, 1);
      theirs.wait(1);
    };
  },
  tracing(world) {
    const buffer = world.buffer(10);
    world.afterwards.push(() => world.owner.connection.core.startTrace(0));
    return () => {
      world.device.startTrace({ capacity: 10 });
      buffer.read(0, new Uint8Array(5));
      world.device.stopTrace();
    };
  },
  textures(world) {
    const desc = { ...HOST, dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 8, height: 8 };
    const texture = world.open(world.owner.createCommittedResource(desc));
    world.buffer(10);
    return () => {
      texture.writeToSubresource(0, null, nines(8 * 64), 64, 8 * 64);
      texture.mapOpaque();
      texture.destroy();
    };
  },
  'write-combining'(world) {
    const upload = world.mayChange(world.buffer(300, { heapType: 'upload' }), 9);
    return () => {
      upload.mapTraced().setUint8(3, 9);
      upload.unmap();
    };
  },
  'destroying a file array'(world) {
    const bytes = pattern(2 * PAGE, 2);
    const array = world.fileArray();
    array.write(0, bytes);
    const theirs = world.open(array);
    world.afterwards.push(() => {
      // It is gone, or else it can be used.
      if (world.owner.connection.core.isAlive(array.record, array.generation)) array.write(0, bytes);
      array.destroy();
      assert.equal(firstDifference(readFileSync(world.file), bytes), -1, 'the file lacks a write');
    });
    return () => theirs.destroy();
  },
  'recovery itself'(world) {
    fragmentedPool(world);
    const [source, target] = [0, 1].map(() => world.owner.open(world.buffer(10).handle));
    world.pageOut();
    world.buffer(10);
    world.queue((list) => list.copyBufferRegion(target, 0, source, 0, 0), { makeResident: true });
    world.fileArray();
    return () => {
      // As an exception leaves the lock.
      while (Atomics.compareExchange(world.words, Word.Lock / 4, 0, 0x7fffffff));
      world.device.stats();
    };
  },
  'async calls'(world) {
    const [written, read] = [world.mayChange(world.buffer(PAGE + 100), 9), world.buffer(200)];
    const fence = world.open(world.owner.createFence(1));
    world.pageOut();
    const source = nines(PAGE + 10);
    let calls = [];
    return async () => {
      try {
        calls[0] = world.device.acquireAsync({ read: [read] });
        calls[1] = written.writeAsync(0, source);
        calls[2] = fence.waitAsync(1);
      } finally {
        // From here on the stack is empty.
        await 0;
        calls = await Promise.allSettled(calls);
        calls[0]?.value?.release();
      }
      for (const { reason } of calls) if (reason) throw reason;
    };
  },
};
