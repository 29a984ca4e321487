// A paged array and its chunks look like typed arrays, but an index on one would only name an ordinary property.
import { invalidArgument } from '../../base/memory-error.js';

/**
 * Makes indexes, and assignments to getters, throw in sloppy code too. The proxy comes after `prototype` in the chain,
 * so whatever `prototype` or an instance has is found without it. `lacking` is another name that is refused.
 */
export function refuseIndexing(prototype: object, noun: string, remedy: string, lacking?: string): void {
  const check = (key: string | symbol): void => {
    if (typeof key === 'string' && (key === lacking || String(+key) === key))
      throw invalidArgument(`${noun} has no [${key}]. ${remedy}`);
  };
  for (const [key, { get }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (!get) continue;
    const set = (): never => {
      throw invalidArgument(`${noun}'s ${key} cannot be assigned. ${remedy}`);
    };
    Object.defineProperty(prototype, key, { set });
  }
  Object.setPrototypeOf(
    prototype,
    new Proxy(Object.create(Object.getPrototypeOf(prototype)), {
      get: (target, key, receiver) => (check(key), Reflect.get(target, key, receiver)),
      set: (target, key, value, receiver) => (check(key), Reflect.set(target, key, value, receiver)),
    }),
  );
}
