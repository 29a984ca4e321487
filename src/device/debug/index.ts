// The debug layer's entry point. It is a bundle of its own, loaded only for a device that asks for it. So it is handed
// the library's error class: importing that would bring a copy.
import type { Connection } from '../../runtime/connection.js';
import type { DebugCallback } from '../../base/debug-message.js';
import type { MemoryError } from '../../base/memory-error.js';
import { Layer } from './layer.js';
import { Reporter } from './reporter.js';
import { State, createDebugMemory, instantiateTables } from './state.js';

/** Turns the layer on for this thread's connection. A callback replaces the one that the thread had. */
export async function enable(
  connection: Connection,
  ErrorClass: typeof MemoryError,
  callback?: DebugCallback,
): Promise<void> {
  connection.shared.debugMemory ??= createDebugMemory(connection);
  const tables = await instantiateTables(connection);
  connection.observer ??= new Layer(new State(connection, tables, new Reporter(ErrorClass)));
  if (callback) (connection.observer as Layer).state.reporter.callback = callback;
}
