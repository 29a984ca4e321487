import { describe, expect, it } from 'vitest';
import { seededRandom } from '../support/random.js';
import { hasSharedData } from '../support/shared-data.js';
import { compare, createPolicy, load, page } from './driver.js';
import { readTraces } from './traces.js';
import * as make from './workloads.js';

const UNIT = 65536;
const { range, sweep } = make;

/** The policy's bytes both when it hears of every hit at once and when it is called as the pager calls it. */
function measure(accesses, budget, sizeOf = () => UNIT) {
  const { policy, lru, optimum } = compare(accesses, budget, sizeOf);
  const batched = page(accesses, budget, { sizeOf }).reduce((total, position) => total + sizeOf(accesses[position]), 0);
  expect(Math.min(policy, batched, lru)).toBeGreaterThanOrEqual(optimum);
  return { policy: Math.max(policy, batched), lru, optimum };
}

describe('bytes paged in', () => {
  it.each([
    [1.1, 0.13],
    [1.25, 0.25],
    [2, 0.55],
  ])('on sweeps of %f times the budget are under %f of LRU', (ratio, target) => {
    for (const slots of [20, 60, 1000]) {
      const { policy, lru } = measure(sweep(Math.round(slots * ratio), 50), slots * UNIT);
      expect(policy / lru).toBeLessThan(target);
    }
  });

  it.each([
    ['a sweep of 12 objects', sweep(12, 50)],
    ['a sweep of mixed sizes', sweep(300, 30), make.mixedSize],
    ['a stencil', make.stencil(200, 30)],
    ['two arrays that swap', make.pingPong(100, 30)],
    ['tiles with their neighbours', make.tiles(24, 20)],
    ['four threads that sweep', make.threads(4, 80, 30)],
    ['four threads with a stencil', make.threads(4, 80, 30, make.stencil)],
    ['a sweep first written in another order', [...make.shuffled(range(300), seededRandom(1)), ...sweep(300, 30)]],
    ['a sweep first written backwards', [...range(300).reverse(), ...sweep(300, 50)]],
    ['a sweep beside a hot set', make.interleave([make.zipf(100, 15000, 0.5), sweep(500, 30, 100)])],
  ])('on %s get most of what the optimum saves', (_, accesses, sizeOf = () => UNIT) => {
    const footprint = [...new Set(accesses)].reduce((total, id) => total + sizeOf(id), 0);
    for (const ratio of [1.1, 1.25, 2]) {
      const { policy, lru, optimum } = measure(accesses, Math.floor(footprint / ratio), sizeOf);
      expect((lru - policy) / (lru - optimum)).toBeGreaterThan(0.8);
    }
  });

  it.each([
    ['sweeps back and forth', make.backAndForth(300, 30)],
    ['a slowly drifting set', make.drift(200, 40000, 20)],
    ['a quickly drifting set', make.drift(200, 20000, 3)],
    ['a sliding sweep', make.slidingSweep(200, 100, 50)],
    ['short phases', make.phases(...range(30).map(() => sweep(200, 3)))],
    [
      'mixed phases',
      make.phases(sweep(300, 15), make.drift(150, 5000, 10), make.zipf(1000, 5000, 1), make.stencil(300, 10)),
    ],
    ['skewed random accesses', make.zipf(3000, 30000, 0.8)],
    ['shuffled passes', make.shuffledPasses(300, 30)],
    ['a blocked matrix product', make.matrixMultiply(12, 3)],
    ['a hot set with scans', make.hotSetWithScans(100, 400, 20)],
  ])('on %s stay close to LRU or under it', (_, accesses) => {
    for (const slots of [30, 100, 180, 220, 270, 500]) {
      const { policy, lru } = measure(accesses, slots * UNIT);
      expect(policy / lru).toBeLessThan(1.06);
    }
  });

  it('are at most two misses for each object of a new phase that fits', () => {
    for (const seed of range(20)) {
      const before = [make.zipf(490, 4900, 0.5 + seed / 20, seed), make.stencil(160, 4)];
      const start = before[0].length + before[1].length;
      const misses = page(make.phases(...before, make.threads(3, 80, 10, make.stencil)), 290 * UNIT);
      expect(misses.filter((position) => position >= start).length).toBeLessThanOrEqual(2 * 240);
    }
  });

  it('are about one miss for each object of a phase that fits, after a sweep that does not', () => {
    const misses = page(make.phases(sweep(200, 4), sweep(100, 4)), 128 * UNIT);
    expect(misses.filter((position) => position >= 800).length).toBeLessThanOrEqual(100 + 128 / 8);
  });

  it.each([
    ['sweeps', sweep],
    ['stencils', make.stencil],
  ])('on a series of %s that each fit are about what LRU pages in', (_, pattern) => {
    for (const count of [40, 70, 90]) {
      const { policy, lru } = measure(make.phases(...range(6).map(() => pattern(count, 3))), 100 * UNIT);
      expect(policy / lru).toBeLessThan(1.1);
    }
  });

  it('stay near the optimum when threads run unevenly', () => {
    const { policy, optimum } = measure(make.unevenThreads(2, 128, 30, 100), 64 * UNIT);
    expect(policy / optimum).toBeLessThan(1.1);
  });

  it('are one pass when the sweep just fits', () => {
    expect(page(sweep(100, 10), 100 * UNIT)).toEqual(range(100));
  });
});

describe('the loss against LRU', () => {
  it.each([
    ['equal', () => UNIT],
    ['mixed', make.mixedSize],
  ])('is under a tenth on random phases of objects of %s sizes', (_, sizeOf) => {
    const budget = range(200).reduce((total, id) => total + sizeOf(id), 0);
    for (const seed of range(30)) {
      const { policy, lru } = measure(make.randomPhases(200, seed), budget, sizeOf);
      expect(policy / lru, `seed ${seed}`).toBeLessThan(1.1);
    }
  });

  it('is 9% and an object at most when each access is to what the policy has paged out and LRU has not', () => {
    const accesses = sweep(45, 2),
      room = 30;
    for (let step = 0; step < 200; step++) {
      const recent = [...new Set(accesses.toReversed())].slice(0, room),
        policy = createPolicy(1000);
      page(accesses, room * UNIT, { policy });
      accesses.push(recent.find((id) => !policy.isOffered(id + 1)) ?? 45 + step);
      const outcome = compare(accesses, room * UNIT);
      expect(outcome.policy).toBeLessThanOrEqual(1.09 * outcome.lru + UNIT);
    }
  });

  it.skipIf(!hasSharedData)('is under a tenth at every budget on the published traces that favour LRU most', () => {
    for (const { name, accesses, sizeOf, footprint } of readTraces('hard-traces')) {
      const core = load(accesses, sizeOf);
      for (const percent of [1, 2, ...range(19, 1).map((step) => step * 5), 99]) {
        const budget = Math.floor((footprint * percent) / 100);
        expect(core.pagedIn(budget, false) / core.pagedIn(budget, true), `${name} at ${percent}%`).toBeLessThan(1.1);
      }
    }
  });
});

describe('the misses of a sweep', () => {
  it.each([
    [125, 0],
    [125, 10],
    [200, 0],
    [200, 10],
  ])('over %i objects, %i ahead, are spread out and stable', (count, lookAhead) => {
    const misses = page(sweep(count, 20), 100 * UNIT, { lookAhead });
    const inPass = (pass) =>
      misses.filter((position) => Math.floor(position / count) === pass).map((position) => position % count);
    expect(inPass(18)).toEqual(inPass(17));
    for (const pass of [5, 18]) {
      const perFifth = range(5).map(
        (fifth) => inPass(pass).filter((id) => Math.floor((id * 5) / count) === fifth).length,
      );
      expect(Math.max(...perFifth) - Math.min(...perFifth)).toBeLessThanOrEqual(7);
      expect(Math.min(...perFifth)).toBeGreaterThan(1);
    }
  });
});
