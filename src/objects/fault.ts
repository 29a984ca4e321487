// Puts a queue's fault into words.
import { Cause } from '../../assembly/queue/abi.js';
import type { Binding } from '../core/binding.js';
import type { QueueFault } from '../errors/fault.js';
import { nounOf } from './describe.js';

/** The call that a command came from. */
export const enum Verb {
  ExecuteCommandLists,
  CopyBufferRegion,
  CopyTextureRegion,
  CopyResource,
  CopyTiles,
  WriteBufferImmediate,
  EndQuery,
  ResolveQueryData,
  Use,
  UpdateTileMappings,
  CopyTileMappings,
  Signal,
  Wait,
}

export const VERBS = [
  'executeCommandLists', 'copyBufferRegion', 'copyTextureRegion', 'copyResource', 'copyTiles', 'writeBufferImmediate', 'endQuery',
  'resolveQueryData', 'use', 'updateTileMappings', 'copyTileMappings', 'signal', 'wait',
];

/** In the order of `Cause`. */
const CAUSES = ['not-resident', 'destroyed', 'unmapped', 'out-of-memory', 'open-list', 'failed-list', 'wrong-type'] as const;

const named = (noun: string, name: string | undefined): string => (name ? `${noun} '${name}'` : `a ${noun}`);

export function describeFault(binding: Binding): [fault: QueueFault, why: string] {
  binding.core.describeFault();
  const [cause, address, kind, nameLength, since, submission, verb, commandIndex, ...records] = binding.results.subarray(0, 12);
  const owner = kind < 0 ? undefined : binding.readText(0, nameLength);
  const [queue, list] = [0, 2].map((at) => (records[at] ? binding.labelOf(records[at], records[at + 1])?.name : undefined));
  const goneAfter = kind < 0 || since < 0 ? undefined : since;
  const command = VERBS[verb];
  const fault = { cause: CAUSES[cause], address, owner, command, commandIndex, list, queue, submission, goneAfter };

  const listText = named('command list', list);
  const call = verb && verb < Verb.UpdateTileMappings ? `${command} (command ${commandIndex} of ${listText})` : command;
  const object = kind < 0 ? 'an object' : named(nounOf(kind), owner);
  const touched = `touched ${address ? `address 0x${address.toString(16)} of ` : ''}`;
  const when = goneAfter === undefined ? '' : ` after submission ${goneAfter}`;
  const deed =
    cause >= Cause.OpenList
      ? `was given ${listText}, which ${['is still open', 'failed to close', 'is of another type'][cause - Cause.OpenList]}`
    : cause === Cause.NotResident
      ? `${touched}${object}, which ${when ? `was evicted${when}` : 'was not resident yet'}. Make it resident first`
    : cause === Cause.Destroyed ? `${touched}${object}, which was destroyed${when}. Wait for a fence before destroying it`
    : cause === Cause.Unmapped ? `${touched}no buffer`
    : `found no room in the device's tables for the tile mappings of ${object}. Raise maxObjects`;
  return [fault, `in submission ${submission} on ${named('queue', queue)}, ${call} ${deed}`];
}
