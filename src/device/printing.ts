import { Connection } from '../runtime/connection.js';
import { DeviceObject } from '../memory/device-object.js';

/**
 * Has Node's `console.log` show what `toJSON` returns. As a class member, this computed key would defeat tree-shaking.
 */
export function printAsJson(): void {
  const key = Symbol.for('nodejs.util.inspect.custom');
  for (const { prototype } of [Connection, DeviceObject]) {
    if (!(key in prototype)) Object.defineProperty(prototype, key, { value: prototype.toJSON });
  }
}
