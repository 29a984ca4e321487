// The debug layer's entry point. It is a bundle of its own, loaded only for a device that asks for it. So it is handed
// the library's error class: importing that would bring a copy.
import type { Connection } from '../../runtime/connection.js';
import { checkArray, checkChoice, checkOptions, show } from '../../base/checks.js';
import { type DebugCallback, type DebugOptions, WARNINGS } from '../../base/debug-message.js';
import { type MemoryError, invalidArgument } from '../../base/memory-error.js';
import { Layer } from './layer.js';
import { Header, State, createDebugMemory, instantiateTables } from './state.js';

/** A bit for each of the `WARNINGS` that is to count as an error. */
function promotedBy(options: DebugOptions): number {
  const { failOn = [], onMessage } = checkOptions('debug', options, ['failOn', 'onMessage']);
  if (onMessage !== undefined && typeof onMessage !== 'function')
    throw invalidArgument(`debug.onMessage must be a function, not ${show(onMessage)}.`);
  const ids =
    typeof failOn === 'string'
      ? WARNINGS.filter((id) => checkChoice('debug.failOn', failOn, ['leaks', 'warnings']) || id.startsWith('live-'))
      : checkArray('debug.failOn', failOn);
  return ids.reduce((bits, id) => bits | (1 << checkChoice('Each of debug.failOn', id, WARNINGS)), 0);
}

/** Turns the layer on for this thread's connection. A callback replaces the one that the thread had. */
export async function enable(
  connection: Connection,
  ErrorClass: typeof MemoryError,
  debug: boolean | DebugCallback | DebugOptions,
): Promise<void> {
  const options = typeof debug === 'object' ? debug : { onMessage: typeof debug === 'function' ? debug : undefined };
  let promoted: number;
  try {
    promoted = promotedBy(options);
  } catch (error) {
    throw new ErrorClass('E_INVALIDARG', (error as Error).message);
  }
  if (!connection.shared.debugMemory) {
    connection.shared.debugMemory = createDebugMemory(connection);
    new Int32Array(connection.shared.debugMemory.buffer, 0, Header.Promoted + 1)[Header.Promoted] = promoted;
  } else if (options.failOn) {
    throw new ErrorClass('E_INVALIDARG', 'debug.failOn holds for every thread: give it to createDevice.');
  }
  const tables = await instantiateTables(connection);
  connection.observer ??= new Layer(new State(connection, tables, ErrorClass));
  if (options.onMessage) (connection.observer as Layer).state.reporter.callback = options.onMessage;
}
