// How a thread comes to have a connection to a device, and how it lets go.
import { platform, prepareThreads } from '#platform';
import base64 from '#wasm/core';
import { PAGE_BYTES, Removal, ThreadRole } from '../../assembly/base/abi.js';
import { flushAtExit, flushBeforeClosing, flushBeforeLeaving } from '../memory/arrays/leaving.js';
import { weighClosed } from '../runtime/ballast.js';
import { type Core, instantiate } from '../runtime/binding.js';
import { Connection } from '../runtime/connection.js';
import type { Holdings } from '../runtime/holdings.js';
import type { SharedDevice } from '../runtime/shared-device.js';
import { hasTag, show } from '../base/checks.js';
import { keepingAlive } from '../base/event-loop.js';
import { MemoryError, invalidArgument, outOfMemory } from '../base/memory-error.js';
import { explainFault } from '../d3d12/queue/fault.js';
import { deviceRemoved } from '../memory/failures.js';
import { IMMORTAL } from '../runtime/platform/platform.js';
import { compileInlined } from '../base/wasm/compile.js';
import { type NewStore, createStore } from '../runtime/stores/create.js';
import { isRemote } from '../runtime/stores/locator.js';
import { formatBytes } from '../base/units.js';
import { type DeviceOptions, planDevice } from './options.js';

/**
 * This thread's connections, by device. With two, it could wait for a lease that it holds itself. They are held until
 * closed, since a thread's slot and leases are its own for as long as it lives.
 */
const connections = /* @__PURE__ */ new Map<string, Promise<Connection>>();

/**
 * Closes a device that nothing can reach. Its objects and leases hold its connection, as does `connections` once it is
 * shared, and the exit hook once it has a file to flush.
 */
const dropped = /* @__PURE__ */ new FinalizationRegistry<Holdings>(
  (holdings) => void holdings.end().then(() => holdings.release()),
);

/** The compiled core, and an instance on a memory of one page that can only measure tables. */
let compiled: Promise<{ module: WebAssembly.Module; ruler: Core }> | undefined;

function createMemory(pages: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
  } catch (cause) {
    throw outOfMemory(
      `The system refused a memory of ${formatBytes(pages * PAGE_BYTES)}. ` +
        'Ask for a smaller budget or maxMemory, or close other devices.',
      { cause },
    );
  }
}

async function compile(): Promise<{ module: WebAssembly.Module; ruler: Core }> {
  const module = await compileInlined(base64);
  return { module, ruler: await instantiate(module, createMemory(1)) };
}

export async function connectToNew(options: DeviceOptions): Promise<Connection> {
  weighClosed();
  // A browser's worker starts only while its parent is idle, so a thread that may block cannot put that off.
  const startsNow = platform.dependsOnEventLoop && platform.canBlock();
  // The watcher and the service thread load while the core is compiled.
  if (startsNow) prepareThreads(2);
  const { module, ruler } = await (compiled ??= compile());
  const { budgets, memoryPages, isLru, ...plan } = planDevice(options, ruler.overheadPages);
  const memory = createMemory(memoryPages);
  const { directory } = Object(options.store) as { directory?: string };
  const liveness = await platform.openLiveness(directory);
  let store: NewStore;
  try {
    store = await createStore(options.store === undefined ? { type: 'file' } : options.store, liveness);
  } catch (error) {
    await liveness.release();
    throw error;
  }
  const id = `${Date.now().toString(36)}-${Math.random().toString(36).slice(2)}`;
  const connection = new Connection(
    { id, memory, module, settings: { ...plan, store: store.locator, directory } },
    liveness,
    explainFault,
    true,
    store.store,
  );
  await connection.enter(ThreadRole.Owner, (core) => {
    const pagesOf = (bytes: number): number => Math.floor(bytes / PAGE_BYTES);
    const seed = Math.random() * 2 ** 30;
    core.initialize(
      plan.maxObjects,
      pagesOf(plan.maxMemory),
      pagesOf(2 ** plan.addressBits),
      pagesOf(store.size),
      seed,
      isRemote(store.locator),
      store.locator.type === 'module',
      isLru,
    );
  });
  dropped.register(connection, connection.holdings, connection);
  budgets.forEach((budget, segment) => connection.core.setBudget(segment, budget));
  const watching = startsNow && connection.needWatcher();
  if (store.locator.type === 'module' || (startsNow && isRemote(store.locator))) await startStore(connection);
  else if (startsNow) await connection.supervisor!.ensure()?.catch(() => {});
  await watching;
  return connection;
}

async function startStore(connection: Connection): Promise<void> {
  try {
    await keepingAlive(connection.supervisor!.ensure());
  } catch (cause) {
    await closeDevice(connection);
    throw new MemoryError(
      'E_FAIL',
      `The store did not start: ${(cause as Error | undefined)?.message ?? 'its thread ended'}.`,
      { cause },
    );
  }
}

/** A pool's worker attaches to one device after another, and may never close any. */
function leaveClosedDevices(): void {
  for (const joining of connections.values()) {
    joining
      .then((connection) => (connection.removal === Removal.Closed ? leave(connection) : undefined))
      .catch(() => {});
  }
}

function cannotShare(obstacle: string): MemoryError {
  return new MemoryError('DXGI_ERROR_INVALID_CALL', `The device cannot be shared: ${obstacle}.`);
}

export function share(connection: Connection): SharedDevice {
  const obstacle = platform.sharingObstacle() ?? connection.holdings?.liveness.obstacle;
  if (obstacle) throw cannotShare(obstacle);
  if (connection.removal) throw deviceRemoved(connection);
  // From here on other threads may need the service thread, or create arrays on files, while this one is blocked.
  connection.needService();
  if (connection.supervisor) {
    flushAtExit(connection);
    void connection.needWatcher();
  }
  // Lets `attachDevice` on this thread find the connection. Until now, a device that was dropped could be collected.
  if (!connections.has(connection.shared.id)) connections.set(connection.shared.id, Promise.resolve(connection));
  connection.isShared = true;
  return connection.shared;
}

async function joinAsGuest(shared: SharedDevice): Promise<Connection> {
  leaveClosedDevices();
  weighClosed();
  const liveness = await platform.openLiveness(shared.settings.directory);
  const connection = new Connection(shared, liveness, explainFault, false);
  try {
    if (liveness.obstacle) throw cannotShare(liveness.obstacle);
    // A store that this thread cannot reach is refused now, rather than at its first page.
    if (!isRemote(shared.settings.store) && !connection.removal) {
      await connection.driver.openStore().catch((cause: Error) => {
        throw cannotShare(cause.message);
      });
    }
    await connection.enter(ThreadRole.Guest);
  } catch (error) {
    await connection.holdings.release();
    throw error;
  }
  // The owner's watcher ends with the owner, which is thread 1.
  if (connection.core.lifeDescriptorOf(1) !== IMMORTAL) await connection.needWatcher();
  return connection;
}

export async function connectToShared(shared: SharedDevice): Promise<Connection> {
  if (!(hasTag(shared?.memory, 'WebAssembly.Memory') && hasTag(shared.module, 'WebAssembly.Module'))) {
    throw invalidArgument(`attachDevice takes what device.share() returned, not ${show(shared)}.`);
  }
  let joining = connections.get(shared.id);
  if (!joining) {
    connections.set(shared.id, (joining = joinAsGuest(shared)));
    joining.catch(() => connections.delete(shared.id));
  }
  const connection = await joining;
  // The last user on this thread closed it while this call waited.
  if (!connection.isOpen) return connectToShared(shared);
  connection.users++;
  if (!connection.removal) return connection;
  const error = deviceRemoved(connection);
  await letGo(connection);
  throw error;
}

function forget(connection: Connection): void {
  connection.waiter.cancelDeferred();
  connection.isOpen = false;
  connection.cancelExitFlush?.();
  connections.delete(connection.shared.id);
}

/** Ends one `attachDevice`. With the last, the thread leaves the device, and its leases end. */
export async function letGo(connection: Connection): Promise<void> {
  if (connection.supervisor || !connection.isOpen) return;
  const loss = connection.users === 1 && (await flushBeforeLeaving(connection));
  if (!--connection.users) await leave(connection);
  if (loss) throw loss;
}

function dropCore(connection: Connection): void {
  connection.dropCore(() => {
    throw deviceRemoved(connection);
  });
}

async function leave(connection: Connection): Promise<void> {
  if (!connection.isOpen) return;
  const { core } = connection;
  forget(connection);
  // Its slot and scratch area may be another thread's from now on, so nothing may call this instance again.
  dropCore(connection);
  core.leaveDevice();
  await connection.release();
}

/**
 * Ends the device for every thread. If an array cannot be flushed, it stays open, unless that was known to be for good.
 */
export async function closeDevice(connection: Connection): Promise<void> {
  if (!connection.isOpen) return;
  await flushBeforeLeaving(connection);
  // Other tasks and threads may have written meanwhile.
  const loss = flushBeforeClosing(connection);
  dropped.unregister(connection);
  const ending = connection.holdings.end();
  forget(connection);
  await ending;
  dropCore(connection);
  await connection.release();
  if (loss) throw loss;
}
