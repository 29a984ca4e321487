// Lists what the program has not destroyed, unmapped or released.
import { Kind, ObjectField, Result } from '../../../assembly/base/abi.js';
import type { DebugMessageId } from '../../base/debug-message.js';
import { Trait } from '../../memory/heap-types.js';
import type { Births } from './births.js';
import type { State } from './state.js';

/** The chunks of an array, the heaps of a pool and the fence of a grid are not the user's to destroy. */
export function reportLive(state: State, births: Births): void {
  const {
    connection: { core, results },
    tables,
    reporter,
  } = state;
  state.connection.checkThreads();
  for (let record = 0; (record = core.nextObject(record, -1));) {
    const generation = results[Result.Generation];
    if (!core.identifyObject(record, generation) || generation % 2 === 0) continue;
    const kind: Kind = results[ObjectField.Kind];
    if (kind === Kind.Fence && births.isInnerPart(record)) continue;
    const hasOwnMemory = tables.memoryOf(record) === record;
    const isPart =
      hasOwnMemory && (tables.parentOf(record) !== 0 || (kind === Kind.Heap && tables.traitsOf(record) & Trait.Pooled));
    const countPins = (): number[] => [
      kind === Kind.Buffer || kind === Kind.Texture ? tables.mapsOf(record) : 0,
      hasOwnMemory ? tables.leasesOf(record) : 0,
    ];
    const [maps, leases] = state.locked(countPins) ?? [];
    if (isPart && !maps && !leases) continue;
    const subject = state.subjectOf(record, generation);
    const createdAt = births.lineOf((isPart && tables.parentOf(record)) || record);
    const warn = (id: DebugMessageId, text: string): void => {
      const birth = createdAt ? ` It was created at ${createdAt}.` : '';
      reporter.warn(id, subject, `The device was closed while ${subject} ${text}.${birth}`, { createdAt });
    };
    if (maps) warn('live-map', `had a map count of ${maps}. Pair each map with an unmap`);
    if (leases) warn('live-lease', `had a lease count of ${leases}. Release each lease`);
    if (!isPart) warn('live-object', 'was alive. Destroy it first');
  }
}
