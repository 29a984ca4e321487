// The debug layer's entry point. It is a bundle of its own, loaded only for a device that asks for it. So it is handed the
// library's classes: importing them would bring copies.
import type { PagedArray } from '../arrays/paged-array.js';
import type { Connection } from '../core/connection.js';
import type { Device } from '../device/device.js';
import type { MemoryError } from '../errors/memory-error.js';
import type { DeviceObject } from '../objects/device-object.js';
import type { Pool } from '../pools/pool.js';
import type { CommandQueue } from '../queue/command-queue.js';
import type { Fence } from '../queue/fence.js';
import type { Lease } from '../residency/lease.js';
import type { Pageable } from '../residency/pageable.js';
import type { Resource } from '../resources/resource.js';
import { installHooks } from './hooks.js';
import { layers } from './intercept.js';
import { Layer } from './layer.js';
import type { DebugCallback } from './message.js';
import { Reporter } from './reporter.js';
import { State, createDebugMemory, instantiateProbe } from './state.js';

export interface Library {
  readonly CommandQueue: typeof CommandQueue;
  readonly Device: typeof Device;
  readonly DeviceObject: typeof DeviceObject;
  readonly Fence: typeof Fence;
  readonly Lease: typeof Lease;
  readonly MemoryError: typeof MemoryError;
  readonly PagedArray: typeof PagedArray;
  readonly Pool: typeof Pool;
  readonly Resource: typeof Resource;
}

let openLayers = 0;
let removeHooks: () => void;

function addLayer(state: State, library: Library): void {
  const { connection, reporter } = state;
  const layer = new Layer(state);
  layers.set(connection, layer);
  if (openLayers++ === 0) removeHooks = installHooks(library);
  connection.core = layer.interpose(connection.core);
  connection.observer = {
    onUncachedRead(resource, offset) {
      layer.noteUncachedRead(resource as Pageable, offset, 'A traced access');
      reporter.deliver(this.onUncachedRead);
    },
  };
  const release = connection.release.bind(connection);
  connection.release = () => {
    if (layers.delete(connection) && --openLayers === 0) removeHooks();
    return release();
  };
}

/** Turns the layer on for this thread's connection. A callback replaces the one that the thread had. */
export async function enable(connection: Connection, library: Library, callback: DebugCallback | undefined): Promise<void> {
  connection.shared.debugMemory ??= createDebugMemory(connection);
  const probe = await instantiateProbe(connection);
  if (!layers.has(connection)) addLayer(new State(connection, probe, new Reporter(library.MemoryError)), library);
  if (callback) layers.get(connection)!.state.reporter.callback = callback;
}
