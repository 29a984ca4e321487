// Reads a list back, as the ranges that its commands read and write.
import { Action, At, ReferenceWord } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { VERBS, type Verb } from './fault.js';

/** Bytes [begin, end) of an object. For a box they are its whole subresource or footprint. */
export interface ListAccess {
  readonly record: number;
  readonly generation: number;
  readonly begin: number;
  readonly end: number;
  readonly writes: boolean;
  /** For a range of views in a descriptor heap: what is done to the bytes that they refer to. */
  readonly throughViews?: 'read' | 'write';
  readonly command: string;
  readonly commandIndex: number;
}

export function accessesOf(
  connection: Connection,
  { record, generation }: { record: number; generation: number },
): ListAccess[] {
  const words = connection.command,
    accesses: ListAccess[] = [];
  const numberAt = (index: number): number => (words[index] >>> 0) + words[index + 1] * 2 ** 32;
  for (let at = 0, length; (length = connection.core.showCommand(record, generation, at)); at += length) {
    const action: Action = words[0] & 0xff;
    for (const index of [At.Source >> 2, At.Target >> 2]) {
      if (!words[index]) continue;
      const begin = numberAt(index + ReferenceWord.Offset);
      accesses.push({
        record: words[index],
        generation: words[index + ReferenceWord.Generation],
        begin,
        end: begin + numberAt(index + ReferenceWord.Size),
        writes: index === At.Target >> 2,
        throughViews:
          action === Action.UseViews ? (words[(At.Target >> 2) + ReferenceWord.Offset] ? 'write' : 'read') : undefined,
        command: VERBS[((words[0] >> (At.Verb * 8)) & 0xff) as Verb],
        commandIndex: words[At.Number >> 2],
      });
    }
  }
  return accesses;
}
