// Stops a thread at every step of each change to a shared block, and looks at what the survivors find.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { createVirtualBlock } from 'resheap';
import { beforeAll, expect, test } from 'vitest';
import { isAlive } from '../../build/js/src/runtime/platform/node/liveness.js';
import { AFTER_ATOMIC, buildSteppingCore } from '../reliability/stepping-core.js';
import { gapsBetween, place, warmUp } from './layout.js';
import { instanceOn } from './stopping.js';

const SIZE = 2 ** 16;
const STOP = new Error('stopped');
const newBlock = () => createVirtualBlock({ size: SIZE, shared: true, lockTimeout: 0 });
let victim, stepsLeft;

async function lifeOfEndedThread() {
  const url = new URL('../../build/js/src/runtime/platform/node/liveness.js', import.meta.url);
  const program = `import('${url}').then(({ openLiveness }) => openLiveness()).then(({ token, lifeDescriptor }) =>
    require('node:worker_threads').parentPort.postMessage([token, lifeDescriptor]));`;
  const [life] = await once(new Worker(program, { eval: true }), 'message');
  while (isAlive(...life)) await setTimeout(1);
  return life;
}

beforeAll(async () => {
  const block = await newBlock();
  victim = await instanceOn(block.share().memory, (await buildSteppingCore('block')).module, (site) => {
    if (site !== AFTER_ATOMIC && stepsLeft-- === 0) throw STOP;
  });
  victim.actAs(...(await lifeOfEndedThread()));
  block.destroy();
});

/** Whether the change ran to its end. */
function runFor(steps, change) {
  stepsLeft = steps;
  try {
    change();
    return true;
  } catch (error) {
    if (error !== STOP) throw error;
    return false;
  } finally {
    stepsLeft = -1;
  }
}

const fill = (block, count) => Array.from({ length: count }, (_, i) => place(block, 100 + 3 * i, 1 << (i % 5)));

/** Leaves holes, or deferred frees in a block that is warm. */
function scatter(block) {
  return fill(block, 24).filter(({ allocation }, i) => i % 3 || block.free(allocation));
}

function deferAndLeaveSlack(block) {
  warmUp(block);
  const held = scatter(block);
  return [...held, place(block, 99, 1)];
}

const underLock = (change) => (index, serial) => {
  assert.equal(victim.lock(index, serial), 0);
  change(index);
  victim.unlock(index);
};
const allocate = (size, alignmentLog) => (index, serial) => victim.allocateShared(index, serial, size, alignmentLog);
const free = (index, serial, held) => victim.freeShared(index, serial, held[3].allocation);
const defragment = underLock((index) => {
  while (victim.moveNextLocked(index, SIZE, SIZE));
});

/** How to prepare a block, which returns what is held in it, and the change. */
const CHANGES = {
  'an allocation from a hole': [scatter, allocate(50, 4)],
  'an allocation from a quick list': [deferAndLeaveSlack, allocate(109, 3)],
  'an allocation that undoes deferred frees and slack': [deferAndLeaveSlack, allocate(SIZE - 3000, 0)],
  'a free that merges holes': [scatter, free],
  'a free to a quick list': [deferAndLeaveSlack, free],
  'the growth of the tables': [(block) => fill(block, 63), allocate(50, 0)],
  'a defragmentation': [scatter, defragment],
  'a clear': [scatter, underLock((index) => victim.clearLocked(index))],
  'a repair': [
    (block) => {
      const [held, { index, serial }] = [scatter(block), block.share()];
      victim.lock(index, serial);
      victim.moveNextLocked(index, SIZE, SIZE);
      return held;
    },
    allocate(50, 0),
  ],
};

function survey(block, held) {
  return held.flatMap((one) => {
    try {
      return { ...one, offset: block.offsetOf(one.allocation), size: block.sizeOf(one.allocation) };
    } catch {
      return [];
    }
  });
}

/** The next creation must collect all but its own tables, in the same arena. */
async function checkArena(arenaId) {
  const block = await newBlock();
  assert.deepEqual([block.share().arenaId, victim.regionCount()], [arenaId, 1]);
  assert(block.share().index < 3);
  block.destroy();
}

async function interrupt(steps, prepare, change) {
  const block = await newBlock();
  const { index, serial, arenaId } = block.share();
  const held = prepare(block);
  const isWhole = runFor(steps, () => change(index, serial, held));
  const unrepaired = survey(block, held);
  gapsBetween(unrepaired, SIZE);
  block.free(block.allocate(1));
  const live = survey(block, held);
  assert.deepEqual(live, live.length ? unrepaired : []);
  const { allocationCount, usedBytes } = block.stats();
  const outcome = JSON.stringify([live, allocationCount, usedBytes]);
  // All the rest must be there to take, and no more.
  const rest = [];
  for (let size = SIZE; size >= 1; size /= 2) for (let one; (one = place(block, size, 1));) rest.push(one);
  gapsBetween([...live, ...rest], SIZE);
  assert.equal(block.stats().freeBytes, 0);
  block.destroy();
  await checkArena(arenaId);
  return { isWhole, outcome };
}

test.each(Object.keys(CHANGES))('%s counts wholly or not at all, wherever its thread ends', async (name) => {
  const outcomes = new Set();
  let steps = 0;
  for (let isWhole = false, outcome; !isWhole; outcomes.add(outcome)) {
    ({ isWhole, outcome } = await interrupt(steps++, ...CHANGES[name]));
  }
  const [before, after] = [await interrupt(0, ...CHANGES[name]), await interrupt(-1, ...CHANGES[name])];
  // Handles differ from block to block.
  const plain = (all) => new Set([...all].map((outcome) => outcome.replace(/"allocation":\d+/g, '')));
  expect(plain(outcomes)).toEqual(plain([before.outcome, after.outcome]));
  expect(steps).toBeGreaterThan(1);
});

test('the arena loses nothing to a thread that ends while it collects, repairs or creates', async () => {
  const create = () => {
    const index = victim.create(SIZE, 100, 0);
    stepsLeft = -1;
    victim.destroy(index, victim.serialOf(index));
  };
  for (const isTorn of [false, true]) {
    let finished = 0;
    for (let steps = 0, isWhole = false; !isWhole; steps++) {
      const [grown, destroyed] = [await newBlock(), await newBlock()];
      const { arenaId } = grown.share();
      const held = fill(grown, 70);
      destroyed.destroy();
      if (isTorn) runFor(5, create);
      isWhole = runFor(steps, create);
      held.push(...fill(grown, 70));
      assert.deepEqual(survey(grown, held), held);
      gapsBetween(held, SIZE);
      grown.destroy();
      // A block that was finished is the ended thread's own.
      for (const index of [0, 1, 2].filter((index) => victim.serialOf(index) > 0 && victim.serialOf(index) % 4 === 0)) {
        victim.destroy(index, victim.serialOf(index));
        finished++;
      }
      await checkArena(arenaId);
    }
    expect(finished).toBe(1);
  }
});

test('a block that is destroyed while an ended thread holds its lock is collected', async () => {
  const block = await newBlock();
  const { index, serial, arenaId } = block.share();
  expect(victim.lock(index, serial)).toBe(0);
  block.destroy();
  await checkArena(arenaId);
});
