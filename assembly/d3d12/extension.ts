// The upper layers' part in the pager's work. pager/extension.d.ts says when each is called.
import { Flag, Record } from '../tables/record';
import { isHeapSound } from '../memory/pools/state';
import { areQueuesSound } from './queue/validate';
import { drainResource } from './write-combine/visibility';
import { areShadowsSound, dropShadows, invalidate, keepShadows, mayBeStale } from './cpu-cache/shadows';
import { dismissRunner, keepQueues, repairQueues, restartPaging } from './queue/repair';
import { takeArrivalBack } from '../memory/barrier';
import { threadAt } from '../tables/thread';
import { dropNewHeap, ownerOf, releaseUnusedHeaps, repairPools } from '../memory/pools/repair';
import { finishRelocation } from '../memory/pools/defragment';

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

  @inline static keepBlocks(): void {
    keepQueues();
    keepShadows();
  }

  @inline static finishMove(resource: Record): void {
    finishRelocation(resource);
  }

  @inline static ownerOf(object: Record): Record | null {
    return ownerOf(object);
  }

  @inline static repair(): void {
    repairPools();
    repairQueues();
  }

  @inline static resume(): void {
    releaseUnusedHeaps();
    restartPaging();
  }

  @inline static afterInterruption(thread: u32): void {
    dismissRunner(thread);
    takeArrivalBack(threadAt(thread));
    dropNewHeap(threadAt(thread));
  }

  @inline static isObjectSound(memory: Record): bool {
    return !memory.has(Flag.Pooled) || isHeapSound(memory);
  }

  @inline static isSound(): bool {
    return areQueuesSound() && areShadowsSound();
  }
}
