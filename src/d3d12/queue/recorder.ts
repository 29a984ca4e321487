import { Status } from '../../../assembly/base/abi.js';
import { Action, At } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { MemoryError } from '../../base/memory-error.js';
import type { DeviceObject } from '../../memory/device-object.js';
import type { Triple } from '../texture/extent.js';
import type { SubresourceLayout } from '../texture/storage.js';
import { writeSurface } from '../texture/surface.js';
import { type Reference, type Referent, type Verb, writeCommand } from './encode.js';

/** One side of a box copy. */
export type Side = readonly [object: Referent, layout: SubresourceLayout, origin: Triple];

/** Appends to a list the commands that one call comes to. It takes only what has been checked. */
export class Recorder {
  readonly connection: Connection;
  call: Verb = 'executeCommandLists';
  /** The call's position in the list. */
  number = -1;

  constructor(private readonly list: DeviceObject) {
    this.connection = list.connection;
  }

  /** A command on no bytes is left out. */
  add(action: Action, target: Reference, source: Reference): void {
    if (!target[2] && !source[2]) return;
    writeCommand(this.connection.command, action, this.call, target, source);
    this.append();
  }

  /** `extent` is in blocks. */
  addBox([target, to, targetOrigin]: Side, [source, from, sourceOrigin]: Side, extent: Triple): void {
    if (!extent[0]) return;
    const words = this.connection.command;
    writeCommand(
      words,
      Action.CopyBox,
      this.call,
      [target, to.offset, to.size],
      [source, from.offset, from.size],
      At.BoxEnd,
    );
    words.set([extent[0] * to.elementSize, extent[1], extent[2]], At.End >> 2);
    writeSurface(words, At.TargetSurface >> 2, to, targetOrigin, 0);
    writeSurface(words, At.SourceSurface >> 2, from, sourceOrigin, 0);
    this.append();
  }

  private append(): void {
    const { connection, list } = this;
    connection.command[At.Number >> 2] = this.number;
    let status: Status;
    try {
      status = connection.core.appendCommand(list.record, list.generation);
    } catch (error) {
      connection.core.interrupt();
      throw error;
    }
    if (status === Status.BadList) throw new MemoryError('E_FAIL', `${list} is not open.`);
    list.check(status, this.call);
  }
}
