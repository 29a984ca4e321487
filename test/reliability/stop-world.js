// The objects of one scenario of stop-scenarios.js, and what must hold of them after a stop.
import assert from 'node:assert/strict';
import { KiB } from 'resheap';
import { firstDifference, pattern } from '../support/patterns.js';
import { Kind } from './abi.js';

export const PAGE = 64 * KiB;
export const WALL = 8 * PAGE;
export const HOST = { heapType: 'host', resident: false };

export class World {
  #expected = new Map();
  #seed = 0;
  /** These run after the stop, before the bytes are compared. */
  afterwards = [];

  constructor(owner, victim, file) {
    Object.assign(this, { owner, device: victim.device, words: victim.words, bystander: victim.bystander, file });
    owner.setBudget(WALL);
  }

  /** Fills an object with bytes that it must keep, and returns the victim's wrapper of it. */
  keep(object, bytes = pattern(object.size ?? object.length, ++this.#seed)) {
    object.write(0, bytes);
    return this.expect(object, bytes);
  }

  expect(object, bytes) {
    const theirs = this.open(object);
    this.#expected.set(theirs, { object, bytes });
    return theirs;
  }

  open(object) {
    return this.device.open(object.handle);
  }

  buffer(size, more) {
    return this.keep(this.owner.createCommittedResource({ ...HOST, size, name: 'kept', ...more }));
  }

  /** The victim may destroy it or, given `value`, set any of its bytes to that. */
  mayChange(theirs, value) {
    Object.assign(this.#expected.get(theirs), { mayGo: value === undefined, value });
    return theirs;
  }

  pageOut() {
    this.owner.setBudget(0);
    this.owner.trim();
    this.owner.setBudget(WALL);
  }

  pool(sizes) {
    const pool = this.owner.createPool({ ...HOST, heapSize: PAGE });
    return [this.open(pool), ...sizes.map((size) => this.keep(pool.allocate(size)))];
  }

  fileArray() {
    const options = { file: this.file, access: 'read-write', chunkLength: PAGE };
    return this.owner.createPagedArray(Uint8Array, 2 * PAGE, options);
  }

  /** A manual queue, which the owner runs to its end afterwards. */
  queue(record, options) {
    const [queue, list, fence] = [
      this.owner.createCommandQueue({ manual: true }),
      this.owner.createCommandList(),
      this.owner.createFence(),
    ];
    record(list, queue);
    list.close();
    queue.executeCommandLists([list], options);
    queue.signal(fence, 1);
    this.afterwards.push(() => {
      queue.step(Infinity, { timeout: 5000 });
      assert.equal(fence.completedValue, 1n);
    });
    return this.open(queue);
  }

  /** No heap may be left that belongs to no pool. */
  expectOnlyHeapsOf(pool) {
    this.afterwards.push(() => {
      const { core } = this.owner.connection;
      let count = 0;
      for (let record = 0; (record = core.nextObject(record, Kind.Heap));) count++;
      assert.equal(count, pool.heaps.length, 'a heap was left behind');
    });
  }

  check() {
    for (const step of this.afterwards) step();
    const read = ({ object, bytes, mayGo }) => {
      try {
        assert(!object.residency?.leaseCount, `${object} is still leased`);
        return object.read(0, new Uint8Array(bytes.length));
      } catch (error) {
        if (!mayGo || !/destroyed/.test(error.message)) throw error;
      }
    };
    for (const entry of this.#expected.values()) {
      const { object, bytes, value } = entry;
      const actual = read(entry) ?? bytes;
      let wrong = firstDifference(actual, bytes);
      if (wrong >= 0 && value !== undefined)
        wrong = actual.findIndex((byte, at) => byte !== bytes[at] && byte !== value);
      assert.equal(wrong, -1, `byte ${wrong} of ${object} is wrong`);
      entry.bytes = actual;
    }
    // Whatever was seen must also be what the store gets.
    const changed = [...this.#expected.values()].filter(({ value }) => value !== undefined);
    if (changed.length) this.pageOut();
    for (const entry of changed)
      assert.equal(firstDifference(read(entry), entry.bytes), -1, `${entry.object} changed later`);
  }
}
