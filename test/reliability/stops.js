// Stops a second connection at each step of each scenario in turn, and checks the device from the first.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attachDevice, createDevice } from 'resheap';
import { INDEX_BITS, Result, ThreadRole, Word } from './abi.js';

import { AFTER_ATOMIC, buildSteppingCore } from './stepping-core.js';
import { SCENARIOS } from './stop-scenarios.js';
import { WALL, World } from './stop-world.js';

function overflow() {
  throw new RangeError('Maximum call stack size exceeded');
}

/** A connection of its own, as another thread would have. `onStep` runs at each step of its core that may be the last. */
class Victim {
  onStep;
  /** A plain instance of the core, for what a third thread would do. */
  bystander;
  #isAfterAtomic = false;

  async attach(owner, { module, sites, name } = {}) {
    const shared = owner.share();
    const { instantiate } = WebAssembly;
    this.words = new Int32Array(shared.memory.buffer);
    const step = (site) => {
      const isFused = this.#isAfterAtomic;
      this.#isAfterAtomic = site === AFTER_ATOMIC;
      if (!this.onStep || site === AFTER_ATOMIC) return;
      if (sites[site].kind !== 'store' || (this.holdsLock && !isFused)) this.onStep(site);
    };
    WebAssembly.instantiate = async (compiled, imports) => {
      const isCore = compiled === shared.module;
      const isStepped = module && isCore === (name === 'core');
      const instance = await instantiate(isStepped ? module : compiled, { ...imports, test: { step } });
      if (!isCore) return instance;
      // Leaves no way for a dead thread's handlers to clear up.
      const guard = (name) => (request) => this.isDead || instance.exports[name](request);
      const join = (...values) => (this.id = instance.exports.join(...(this.joining = values)));
      this.core = { ...instance.exports, join };
      // Nor may it go on in the core, when it is another module that steps.
      for (const [key, call] of Object.entries(name === 'debug' ? this.core : {}))
        this.core[key] = new Proxy(call, { apply: (_, __, values) => (this.isDead ? overflow() : call(...values)) });
      // A real overflow must find no frame of the test's in front of them.
      if (module) Object.assign(this.core, { abandon: guard('abandon'), interrupt: guard('interrupt') });
      return { exports: this.core };
    };
    try {
      // The service thread must have its slot by now, or it could take the victim's.
      const ruler = await instantiate(shared.module, { env: shared, host: { stalled() {}, now() {}, wait() {} } });
      this.bystander = ruler.exports;
      while (!this.bystander.tokenOfThread(2)) await sleep(2);
      this.device = await attachDevice({ ...shared, id: `${shared.id} victim` }, { debug() {} });
    } finally {
      WebAssembly.instantiate = instantiate;
    }
    return this;
  }

  get holdsLock() {
    return (Atomics.load(this.words, Word.Lock / 4) & 0x7fffffff) === this.id;
  }

  /** Runs `action` until `isLast(site)`. After a death nothing more of the core runs. Returns whether it stopped. */
  stop(action, isLast, dies) {
    let hasStopped = false;
    this.onStep = (site) => {
      if (!this.isDead && (hasStopped || !isLast(site))) return;
      hasStopped = true;
      this.isDead = dies;
      overflow();
    };
    try {
      action();
    } catch (error) {
      if (!hasStopped) throw error;
    } finally {
      this.onStep = undefined;
    }
    if (this.isDead) this.bystander.markDead(this.id, this.bystander.tokenOfThread(this.id));
    return hasStopped;
  }

  /** Joins as a new thread, once the dead one has been cleared up after. That is far quicker than attaching. */
  revive() {
    if (!this.isDead) return;
    const { id } = this;
    this.isDead = false;
    assert.equal(this.core.join(ThreadRole.Guest, ...this.joining.slice(1)), id, 'its slot was not freed');
    this.core.interrupt();
  }

  /** Those that it made but never returned too. Each is looked for once the one before has been dealt with. */
  *handles() {
    const results = new Float64Array(this.words.buffer, this.core.scratch());
    for (let record = 0; (record = this.core.nextObject(record, -1));)
      // A heap whose handle is dead goes with its last resource.
      if (results[Result.Generation] % 2)
        yield results[Result.Generation] * 2 ** INDEX_BITS + this.core.indexOfRecord(record);
  }
}

function checkAllComesBack(owner, victim) {
  for (const handle of victim.handles()) {
    try {
      owner.open(handle).destroy();
    } catch (error) {
      if (!/is a chunk/.test(error.message)) throw error;
    }
  }
  // A job of the service thread's may keep an object for a moment.
  for (const end = Date.now() + 2000; owner.stats().objectCount && Date.now() < end;);
  owner.validate();
  const { objectCount, bytesInStore } = owner.stats();
  const { currentUsage } = owner.queryVideoMemoryInfo();
  assert.deepEqual({ objectCount, bytesInStore, currentUsage }, { objectCount: 0, bytesInStore: 0, currentUsage: 0 });
  owner.createCommittedResource({ heapType: 'host', size: WALL }).destroy();
}

/** Runs `test(trial, victim, isAsync)` for each scenario. `trial(where, run)` sets it up, calls `run(action)` and checks. */
async function forEachScenario(only, core, test) {
  const directory = mkdtempSync(join(tmpdir(), 'resheap-stops-'));
  const debug = core?.name === 'debug' && (() => {});
  const owner = await createDevice({
    budget: WALL,
    maxMemory: WALL,
    maxObjects: 256,
    adapter: 'non-coherent-uma',
    debug,
  });
  const victim = await new Victim().attach(owner, core);
  try {
    for (const [name, scenario] of Object.entries(SCENARIOS)) {
      const trial = async (where, run) => {
        try {
          const world = new World(owner, victim, join(directory, 'array.raw'));
          const outcome = await run(scenario(world));
          // If a handler has overflowed too, the victim lets go from its event loop, which the owner shares here.
          for (let waits = 0; !victim.isDead && victim.holdsLock; await sleep(10))
            assert(waits++ < 500, 'the lock was never released');
          owner.validate();
          victim.revive();
          world.check();
          checkAllComesBack(owner, victim);
          return outcome;
        } catch (cause) {
          throw new Error(`Scenario "${name}", ${where}: ${cause.message}`, { cause });
        }
      };
      if (name.includes(only)) await test(trial, victim, name.includes('async'));
    }
    await owner.close();
    const claims = readdirSync(directory).filter((name) => name.startsWith('.resheap-'));
    assert.deepEqual(claims, [], 'a claim outlived its device');
  } finally {
    victim.revive();
    await Promise.allSettled([victim.device.close()]);
    await Promise.allSettled([owner.close()]);
    rmSync(directory, { recursive: true });
  }
}

/**
 * Kills at each step or, without `dies`, throws at each function's entry. With `visits`, a site is a stop for that many
 * of its visits in each scenario; without, only once in all. Returns figures, and the exports that no scenario reached.
 */
export async function stopAtEveryStep({ dies, visits, only = '', module = 'core' }) {
  const core = { ...(await buildSteppingCore(module)), name: module };
  const reached = new Set();
  let stops = 0;
  await forEachScenario(only, core, async (trial, victim, isAsync) => {
    if (isAsync) return;
    const counts = new Map();
    const count = (site) => void counts.set(site, (counts.get(site) ?? 0) + 1);
    await trial('with no stop', (action) => victim.stop(action, count, dies));
    for (const [site, total] of counts) {
      const { kind, name, line } = core.sites[site];
      if ((!dies && kind !== 'entry') || (!visits && reached.has(site))) continue;
      reached.add(site);
      // The second visit finds a loop half done.
      for (let visit = visits ? 1 : Math.min(total, 2); visit <= Math.min(total, visits ?? 2); visit++) {
        let left = visit;
        const where = `${dies ? 'killed' : 'thrown out'} at visit ${visit} of the ${kind} at build/wasm/${module}.wat:${line}, in ${name}`;
        stops += await trial(where, (action) => victim.stop(action, (at) => at === site && !--left, dies));
      }
    }
  });
  const missed = core.sites.filter(({ kind }, site) => kind === 'entry' && !reached.has(site)).map(({ name }) => name);
  return { stops, sites: reached.size, missed };
}

/** Throws at the first step under the lock in each scenario, with no room for any handler. Returns how often. */
export async function strandLock(only) {
  let stranded = 0;
  await forEachScenario(only, { ...(await buildSteppingCore('core')), name: 'core' }, (trial, victim) =>
    trial('with no handler', (action) => {
      victim.onStep = () => (victim.isDead ||= victim.holdsLock) && overflow();
      assert.throws(action, RangeError);
      victim.onStep = victim.isDead = undefined;
      stranded += victim.holdsLock;
    }),
  );
  return stranded;
}

/** Calls `action` this many frames short of the stack's end. Returns what it returned, or its error. */
function atDepth(spare, action) {
  let outcome;
  const dive = () => {
    try {
      dive();
    } catch {
      // This is the end of the stack.
    }
    if (spare--) return;
    try {
      outcome = { result: action() };
    } catch (error) {
      outcome = { error };
    }
  };
  dive();
  return outcome ?? { error: new RangeError('no room') };
}

/** Overflows the real stack in each scenario, with more and more room until it fits. Compiling takes 40 KB more. */
export async function overflowAtEveryDepth({ compilesFirst, everyFrameUpTo = Infinity, only = '' }) {
  let overflows = 0;
  await forEachScenario(only, undefined, async (trial) => {
    if (compilesFirst) await trial('with no overflow', (action) => action());
    for (let spare = 0, fits = false; !fits; spare += spare < everyFrameUpTo ? 1 : 50, overflows += !fits) {
      fits = await trial(`${spare} frames from the end of the stack`, async (action) => {
        const outcome = atDepth(spare, action);
        const error =
          outcome.error ??
          (await Promise.resolve(outcome.result).then(
            () => {},
            (error) => error,
          ));
        // One that is put down to the store is a `MemoryError`.
        if (error && (error.name === 'MemoryError' || !/call stack|Stack overflow|no room/.test(error.message)))
          throw error;
        return !error;
      });
    }
  });
  return { overflows };
}
