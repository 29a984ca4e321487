// Puts a queue's fault into words.
import { Cause, FaultField } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import type { QueueFault } from '../../base/queue-fault.js';
import { MemoryError } from '../../base/memory-error.js';
import { FIRST_LIST_VERB, VERBS } from './encode.js';
import { nounOf } from '../../memory/describe.js';
import { Removal } from '../../../assembly/base/abi.js';

const CAUSES: Record<Cause, QueueFault['cause']> = {
  [Cause.NotResident]: 'not-resident',
  [Cause.Destroyed]: 'destroyed',
  [Cause.Unmapped]: 'unmapped',
  [Cause.OutOfMemory]: 'out-of-memory',
  [Cause.OpenList]: 'open-list',
  [Cause.FailedList]: 'failed-list',
  [Cause.WrongType]: 'wrong-type',
};

const LIST_FAULTS: Partial<Record<Cause, string>> = {
  [Cause.OpenList]: 'is still open',
  [Cause.FailedList]: 'failed to close',
  [Cause.WrongType]: 'is of another type',
};

const named = (noun: string, name: string | undefined): string => (name ? `${noun} '${name}'` : `a ${noun}`);

export function explainFault(connection: Connection): MemoryError {
  connection.core.describeFault();
  const fields = connection.results.slice(0, FaultField.Count);
  const { [FaultField.Address]: address, [FaultField.Kind]: kind, [FaultField.Since]: since } = fields;
  const { [FaultField.Submission]: submission, [FaultField.Number]: commandIndex } = fields;
  const cause: Cause = fields[FaultField.Cause];
  const owner = kind < 0 ? undefined : connection.readText(0, fields[FaultField.NameLength]);
  const nameAt = (record: FaultField, generation: FaultField): string | undefined =>
    fields[record] ? connection.labelOf(fields[record], fields[generation])?.name : undefined;
  const queue = nameAt(FaultField.Queue, FaultField.QueueGeneration);
  const list = nameAt(FaultField.List, FaultField.ListGeneration);
  const goneAfter = kind < 0 || since < 0 ? undefined : since;
  const command = VERBS[fields[FaultField.Verb]];
  const fault = { cause: CAUSES[cause], address, owner, command, commandIndex, list, queue, submission, goneAfter };

  const listText = named('command list', list);
  const call =
    fields[FaultField.Verb] >= FIRST_LIST_VERB ? `${command} (command ${commandIndex} of ${listText})` : command;
  const object = kind < 0 ? 'an object' : named(nounOf(kind), owner);
  const touched = `touched ${address ? `address 0x${address.toString(16)} of ` : ''}`;
  const when = goneAfter === undefined ? '' : ` after submission ${goneAfter}`;
  const deed =
    cause in LIST_FAULTS
      ? `was given ${listText}, which ${LIST_FAULTS[cause]}`
      : cause === Cause.NotResident
        ? `${touched}${object}, which ${when ? `was evicted${when}` : 'was not resident yet'}. Make it resident first`
        : cause === Cause.Destroyed
          ? `${touched}${object}, which was destroyed${when}. Wait for a fence before destroying it`
          : cause === Cause.Unmapped
            ? `${touched}no buffer`
            : `found no room in the device's tables for the tile mappings of ${object}. Raise maxObjects`;
  const code = connection.removal === Removal.Fault ? 'DXGI_ERROR_DEVICE_HUNG' : 'DXGI_ERROR_INVALID_CALL';
  const message = `The device was removed: in submission ${submission} on ${named('queue', queue)}, ${call} ${deed}.`;
  return Object.assign(new MemoryError(code, message), { fault });
}
