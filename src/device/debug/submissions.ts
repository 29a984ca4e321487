// Finds all that a submission uses, and reports what would fault.
import { PAGE_BYTES } from '../../../assembly/base/abi.js';
import { VIEW_BYTES } from '../../../assembly/d3d12/queue/abi.js';
import type { ObservedObject } from '../../runtime/observer.js';
import { type ListAccess, accessesOf } from './accesses.js';
import type { Subject } from './reporter.js';
import type { State } from './state.js';

const MAX_DESTROYED = 1024;

export class Submissions {
  /** What this thread has destroyed lately, to name it when a list still refers to it. */
  private readonly destroyed = new Map<string, Subject>();

  constructor(private readonly state: State) {}

  /**
   * Every range that the lists use, also through views and tiles.
   * What would fault is reported, unless a wait leaves time to mend it.
   */
  inspect(queue: ObservedObject, lists: readonly ObservedObject[], isManaged: boolean): ListAccess[] {
    const { state } = this;
    const { tables, reporter } = state;
    return lists.flatMap((list) => {
      const recorded = accessesOf(state.connection, list);
      const faults = new Map<number, [ListAccess, boolean]>();
      const accesses = state.locked(() => {
        const all = recorded
          .flatMap((access) => [access, ...this.throughViews(access)])
          .flatMap((access) => [access, ...this.throughTiles(access)]);
        const needsResidency = !isManaged && !tables.isGated(queue.record, queue.generation, Infinity);
        for (const access of all) {
          const { record, generation } = access;
          const exists = !!tables.exists(record, generation);
          const isFault = !exists || (needsResidency && !tables.isReserved(record) && !tables.residencyOf(record));
          if (isFault && !faults.has(record)) faults.set(record, [access, exists]);
        }
        return all.filter(({ record, generation }) => tables.exists(record, generation));
      });
      for (const [{ record, generation, begin: offset, command, commandIndex }, exists] of faults.values()) {
        const subject = exists ? state.subjectOf(record, generation) : this.destroyedSubject(record, generation);
        const use = `${command} (command ${commandIndex} of ${list}, on ${queue}) uses ${subject} at offset ${offset}`;
        if (exists) {
          const text = `${use}, which is not resident. Call makeResident before submitting.`;
          reporter.error('not-resident-at-submit', subject, text, { offset });
        } else
          reporter.error('destroyed-at-submit', subject, `${use}, which has been destroyed. Record the list again.`, {
            offset,
          });
      }
      return accesses ?? [];
    });
  }

  noteDestroyed(object: ObservedObject): void {
    this.destroyed.set(`${object.record} ${object.generation}`, object);
    if (this.destroyed.size > MAX_DESTROYED) this.destroyed.delete(this.destroyed.keys().next().value!);
  }

  private destroyedSubject(record: number, generation: number): Subject {
    return this.destroyed.get(`${record} ${generation}`) ?? { name: '', toString: () => 'an object' };
  }

  private throughViews(access: ListAccess): ListAccess[] {
    const { tables, connection } = this.state;
    const reached: ListAccess[] = [];
    for (let at = access.begin; access.throughViews && at < access.end; at += VIEW_BYTES) {
      if (!tables.exists(access.record, access.generation)) break;
      if (!tables.isAtHand(access.record, at)) continue;
      const words = new Int32Array(connection.buffer, (tables.pointerOf(access.record) >>> 0) + at, 6);
      const [begin, size] = [2, 4].map((index) => (words[index] >>> 0) + words[index + 1] * 2 ** 32);
      const writes = access.throughViews === 'write';
      if (words[0])
        reached.push({
          ...access,
          record: words[0],
          generation: words[1],
          begin,
          end: begin + size,
          writes,
          throughViews: undefined,
        });
    }
    return reached;
  }

  /** An empty range in each heap that holds a tile, unless mappings are about to change. */
  private throughTiles(access: ListAccess): ListAccess[] {
    const { tables } = this.state;
    if (
      !tables.exists(access.record, access.generation) ||
      !tables.isReserved(access.record) ||
      tables.areTilesChanging()
    )
      return [];
    const heaps = new Map<number, number>();
    for (let tile = Math.floor(access.begin / PAGE_BYTES); tile * PAGE_BYTES < access.end; tile++) {
      const heap = tables.heapOfTile(access.record, tile);
      if (heap) heaps.set(heap, tables.generationOfTile(access.record, tile));
    }
    return Array.from(heaps, ([record, generation]) => ({
      ...access,
      record,
      generation,
      begin: 0,
      end: 0,
      box: undefined,
    }));
  }
}
