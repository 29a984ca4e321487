import { describe, expect, it } from 'vitest';
import { seededRandom } from '../support/random.js';
import { createPolicy, page } from './driver.js';
import { range, sweep } from './workloads.js';

const NORMAL = 0x78000000;

function victims(policy) {
  const found = [];
  for (let id = policy.victim(); id && found.length < 1000; id = policy.nextVictim(id)) found.push(id);
  return found;
}

describe('the policy, call by call', () => {
  it.each(range(24))('RES-16 lists every candidate once, lowest priority first, after any calls (seed %i)', (seed) => {
    const random = seededRandom(seed),
      count = 40;
    const policy = createPolicy(count, { lru: seed % 6 === 5 });
    const priorities = [NORMAL, 0, 0xffffffff, NORMAL - 1, NORMAL + 1, ...range(30).map(() => random.int(2 ** 32))];
    priorities.length = [1, 5, 35][seed % 3];
    const offered = new Set(),
      priorityOf = new Map();
    const size = () => random.pick([0, 1, 65536, 65536, 65536, 2 ** 20, 2 ** 32]);
    const calls = [
      ...range(4).map(() => (id) => policy.access(id, size())),
      ...range(3).map(() => (id) => (policy.offer(id, size()), offered.add(id))),
      (id) => (policy.withdraw(id), offered.delete(id)),
      (id) => offered.delete(id) && policy.pagedOut(id),
      () => offered.delete(policy.victim()) && policy.pagedOut(policy.victim()),
      (id) => (policy.forget(id), offered.delete(id), priorityOf.delete(id)),
      (id) => policy.setPriority(id, priorityOf.set(id, random.pick(priorities)).get(id)),
      () => policy.setCapacity(random.pick([0, 2 ** 20, 2 ** 24, 2 ** 36])),
    ];
    for (let step = 0; step < 1500; step++) {
      const id = 1 + random.int(count);
      random.pick(calls)(id);
      const order = victims(policy),
        ranks = order.map((victim) => priorityOf.get(victim) ?? NORMAL);
      expect({
        valid: policy.validate(),
        ids: order.toSorted().join(),
        sorted: ranks.every((rank, index) => !index || ranks[index - 1] <= rank),
        offered: policy.isOffered(id),
        priority: policy.priorityOf(id) >>> 0,
      }).toEqual({
        valid: 1,
        ids: [...offered].sort().join(),
        sorted: true,
        offered: +offered.has(id),
        priority: priorityOf.get(id) ?? NORMAL,
      });
    }
    for (const id of range(count, 1)) policy.forget(id);
    expect([policy.victim(), policy.validate()]).toEqual([0, 1]);
    expect(
      new Uint8Array(policy.memory.buffer)
        .subarray(policy.entryPointer(1), policy.entryPointer(count + 1))
        .some(Boolean),
    ).toBe(false);
  });

  it('orders victims by last use when LRU is selected', () => {
    const policy = createPolicy(4, { lru: true });
    for (const id of [1, 2, 3, 4]) policy.offer(id, 1);
    for (const id of [2, 1]) policy.access(id, 1);
    expect(victims(policy)).toEqual([3, 4, 2, 1]);
  });

  it('sweeps well at a low priority, in the room that higher ones leave', () => {
    const policy = createPolicy(165);
    for (const id of range(165, 1)) policy.setPriority(id, id <= 40 ? 0xa0010000 + id : 0x50000000);
    const misses = page([...range(40), ...sweep(125, 50, 40), ...range(40)], 140 * 65536, { policy });
    expect(misses.at(-1)).toBeLessThan(40 + 125 * 50);
    expect((misses.length - 40) / (125 * 50)).toBeLessThan(0.25);
  });

  it('sweeps well in the room that pinned objects leave', () => {
    const policy = createPolicy(165);
    for (const id of range(40, 1)) policy.access(id, 65536);
    const misses = page(sweep(125, 50, 40), 140 * 65536, { policy, pinnedBytes: 40 * 65536 });
    expect(misses.length / (125 * 50)).toBeLessThan(0.25);
  });

  it('finds corrupt links, and ends', () => {
    const random = seededRandom(1);
    for (let round = 0; round < 200; round++) {
      const policy = createPolicy(20);
      for (const id of range(20, 1)) policy.setPriority(id, round % 2 ? NORMAL : id % 5);
      page(sweep(20, 2), 20 * 65536, { policy });
      const link = new Uint32Array(
        policy.memory.buffer,
        policy.linkPointer(1 + random.int(20), random.int(2), random.int(2)),
        1,
      );
      link[0] = random.pick([...range(21), 0xffffffff].filter((id) => id !== link[0]));
      expect(policy.validate()).toBe(0);
    }
  });
});
