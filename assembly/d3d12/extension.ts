// The upper layers' part in the pager's work. pager/extension.d.ts says when each is called.
import { Flag, Record } from '../tables/record';
import { isHeapSound } from '../memory/pools/state';
import { areQueuesSound } from './queue/validate';
import { drainResource } from './write-combine/visibility';
import { areShadowsSound, dropShadows, invalidate, mayBeStale } from './cpu-cache/shadows';

@global
export class Extension {
  @inline static hidesBytes(memory: Record): bool {
    return mayBeStale(memory);
  }

  @inline static revealBytes(memory: Record, begin: u64, end: u64): void {
    if (mayBeStale(memory)) invalidate(memory, begin, end);
  }

  @inline static beforeFree(memory: Record): void {
    if (mayBeStale(memory)) dropShadows(memory);
  }

  @inline static beforeUnmap(resource: Record): void {
    drainResource(resource);
  }

  @inline static isObjectSound(memory: Record): bool {
    return !memory.has(Flag.Pooled) || isHeapSound(memory);
  }

  @inline static isSound(): bool {
    return areQueuesSound() && areShadowsSound();
  }
}
