// Gets an array's changes into its file when the device's tables are no longer whole, and so no request can.
import type { Connection } from '../../runtime/connection.js';
import { MemoryError } from '../../base/memory-error.js';
import type { DeviceObject } from '../device-object.js';
import { removalReason } from '../failures.js';
import type { UserStore } from '../../runtime/platform/platform.js';
import { Trait } from '../heap-types.js';

/** The tables can no longer record a failed sync, which a second try would hide. */
const losses = /* @__PURE__ */ new WeakMap<Connection, MemoryError>();

/** Returns an error if writes to this array, or to one salvaged before it, have been lost. */
export function salvage(array: DeviceObject & { readonly traits: number }): MemoryError | undefined {
  const { connection, record, generation } = array;
  const { core, driver } = connection;
  if (!(array.traits & Trait.WritesToFile) || !core.isAlive(record, generation)) return undefined;
  try {
    const file = driver.backingOf(record, generation).store as UserStore;
    let position = 0;
    while ((position = core.nextSalvage(record, position)) > 0) void driver.transfer('write');
    file.sync();
    const loss = position < 0 ? removalReason(connection).message : file.lossOfName();
    if (loss) throw new Error(loss);
  } catch (cause) {
    const message = `Writes to ${array} were lost: ${(cause as Error).message}`;
    losses.set(connection, new MemoryError('DXGI_ERROR_DEVICE_REMOVED', message, { cause }));
  }
  return losses.get(connection);
}
