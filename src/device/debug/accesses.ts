// Reads a list back, as the ranges that its commands read and write.
import { SurfaceWord } from '../../../assembly/d3d12/texels/abi.js';
import { Action, At, ReferenceWord } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { VERBS } from '../../d3d12/queue/encode.js';
import { type Bytes, bytesOfBox } from './boxes.js';

export interface ListAccess extends Bytes {
  readonly record: number;
  readonly generation: number;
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
  const tripleAt = (index: number): number[] => Array.from(words.subarray(index, index + 3), (word) => word >>> 0);
  const boxIn = (whole: Bytes, surface: number): Bytes => {
    const isLinear = !words[surface + SurfaceWord.Masks];
    return bytesOfBox(whole, {
      origin: tripleAt(surface + SurfaceWord.Origin),
      extent: tripleAt(At.End >> 2),
      rowPitch: isLinear ? words[surface + SurfaceWord.RowPitch] >>> 0 : 0,
      slicePitch: isLinear ? numberAt(surface + SurfaceWord.SlicePitch) : 0,
    });
  };
  for (let at = 0, length; (length = connection.core.showCommand(record, generation, at)); at += length) {
    const action: Action = words[0] & 0xff;
    for (const index of [At.Source >> 2, At.Target >> 2]) {
      if (!words[index]) continue;
      const begin = numberAt(index + ReferenceWord.Offset);
      const whole = { begin, end: begin + numberAt(index + ReferenceWord.Size) };
      const writes = index === At.Target >> 2;
      accesses.push({
        record: words[index],
        generation: words[index + ReferenceWord.Generation],
        ...(action === Action.CopyBox ? boxIn(whole, (writes ? At.TargetSurface : At.SourceSurface) >> 2) : whole),
        writes,
        throughViews:
          action === Action.UseViews ? (words[(At.Target >> 2) + ReferenceWord.Offset] ? 'write' : 'read') : undefined,
        command: VERBS[(words[0] >> (At.Verb * 8)) & 0xff],
        commandIndex: words[At.Number >> 2],
      });
    }
  }
  return accesses;
}
