// Memory for chunks on their way, which costs more to touch when it is fresh, and then to collect, than to fill.
import { MiB } from '../../base/units.js';

const MAX_KEPT_BYTES = 16 * MiB;

/** A thread's files share these, for as long as any of them holds on. */
let shared: WeakRef<Spares> | undefined;

export class Spares {
  readonly #free: Uint8Array[] = [];

  static get shared(): Spares {
    const spares = shared?.deref() ?? new Spares();
    shared = new WeakRef(spares);
    return spares;
  }

  /** `use` gets at least `length` bytes, which hold anything. After a failure they may be in use still. */
  async lend(length: number, use: (spare: Uint8Array) => Promise<void>): Promise<void> {
    const last = this.#free.pop();
    // A small file must not keep what a large one has left.
    const fits = last && last.length >= length && last.length <= length + MAX_KEPT_BYTES;
    const spare = fits ? last : new Uint8Array(length);
    await use(spare);
    if (this.#free.length * spare.length < MAX_KEPT_BYTES) this.#free.push(spare);
  }
}
