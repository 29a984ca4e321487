// Where no process can be looked up, on S3 or in a directory handle, a claim is a key within the array that its writer
// keeps changing. A writer puts its key and then lists the others, so of two that race, at least one sees the other.
import { invalidArgument } from '../../../base/memory-error.js';
import { pause } from '../in-parallel.js';
import { type KeyStore, randomName } from '../keys/store.js';
import type { Claim, Claims, Keeper } from './claims.js';

export const CLAIMS_FOLDER = '.resheap-writers';

const BEAT_MS = 1000;
/** A claim that stays as it is for this long is a dead writer's. */
const SILENCE_MS = 4000;
const LOOK_MS = 250;

const refusal = (): Error => invalidArgument('it is open for writing. Close that grid first');

/** `board` is the array's `CLAIMS_FOLDER`. */
export function heartbeatClaims(board: KeyStore): Claims {
  // A browser lists its own temporary files too.
  const list = async (): Promise<string[]> => (await board.list(true)).filter((key) => /^\w+$/.test(key));
  const touch = (key: string): Promise<void> => board.put(key, new TextEncoder().encode(randomName()));
  const release = (claim: Claim): Promise<void> => board.delete(claim);

  /** Returns once the claim has been released, or has proved dead. */
  async function outlast(key: string, signal?: AbortSignal): Promise<void> {
    const look = async (): Promise<string | undefined> => (await board.get(key, { signal }))?.bytes.join();
    const first = await look();
    for (let waited = 0; waited < SILENCE_MS; waited += LOOK_MS) {
      await pause(LOOK_MS, signal);
      signal?.throwIfAborted();
      const seen = await look();
      if (seen === undefined) return;
      if (seen !== first) throw refusal();
    }
    await release([key]);
  }

  async function checkFree(signal?: AbortSignal): Promise<void> {
    await Promise.all((await list()).map((key) => outlast(key, signal)));
  }

  async function take(_: unknown, signal?: AbortSignal): Promise<Claim> {
    await checkFree(signal);
    const own = randomName();
    try {
      await touch(own);
      if ((await list()).every((key) => key === own)) return [own];
      throw refusal();
    } catch (error) {
      await release([own]).catch(() => {});
      throw error;
    }
  }

  function keep([key]: Claim): Keeper {
    let beating: Promise<void> | undefined;
    let sureAt = -Infinity;
    async function renew(): Promise<void> {
      const began = Date.now();
      if (!(await board.get(key))) throw new Error('its claim has lapsed, and another writer has taken it over');
      await touch(key);
      sureAt = began;
    }
    const beat = (): Promise<void> => (beating ??= renew().finally(() => (beating = undefined)));
    // A failure is reported by the write that it stops.
    const timer = setInterval(() => beat().catch(() => {}), BEAT_MS);
    timer.unref?.();
    return {
      confirm: () => (Date.now() - sureAt < SILENCE_MS / 2 ? undefined : beat()),
      async release() {
        clearInterval(timer);
        await beating?.catch(() => {});
        await release([key]);
      },
    };
  }

  return { take, checkFree, keep, release };
}
