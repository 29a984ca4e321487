// `read` and `write`: copies to and from an object of any size, wherever its bytes are, a piece at a time.
import { Access, Goal, Mode, Status } from '../../assembly/abi.js';
import { copyBytes } from '../copy/copy.js';
import { invalidArgument } from '../errors/memory-error.js';
import type { WaitOptions } from '../threads/waiting.js';
import type { Pageable } from './pageable.js';
import { addMember, closeRequest, completeAsync, completeSlowly, openRequest } from './requests.js';

/** Copies as much as the core granted, ends the request, and returns the number of bytes. */
function copyPiece(object: Pageable, request: number, member: number, bytes: Uint8Array, done: number, access: Access): number {
  const { connection } = object;
  const { core } = connection;
  const length = core.lengthOfMember(member);
  const inside = new Uint8Array(connection.buffer, core.pointerOfMember(member) >>> 0, length);
  const outside = length === bytes.length ? bytes : bytes.subarray(done, done + length);
  if (access === Access.Write) copyBytes(connection, inside, outside);
  else copyBytes(connection, outside, inside);
  closeRequest(connection, request);
  return length;
}

/** The range must lie within the object. An empty one still fails if the object is gone. */
export function transfer(object: Pageable, offset: number, bytes: Uint8Array, access: Access, call: string): void {
  const { connection } = object;
  const { core } = connection;
  const end = offset + bytes.length;
  if (offset === end) object.checkAlive(call);
  for (let at = offset; at < end; ) {
    const request = openRequest(connection, Goal.Transfer, connection.mode, call);
    const member = addMember(request, object, access, call);
    core.narrowRequest(request, 0, at, end);
    const status = core.advanceRequest(request);
    if (status !== Status.Done) completeSlowly(connection, request, status, call, [object]);
    at += copyPiece(object, request, member, bytes, at - offset, access);
  }
}

/** `options.timeout` applies to each wait. */
export async function transferAsync(object: Pageable, offset: number, bytes: Uint8Array, access: Access, call: string, options?: WaitOptions): Promise<void> {
  const { connection } = object;
  const { length } = bytes;
  if (!length) object.checkAlive(call);
  for (let done = 0; done < length; ) {
    const request = openRequest(connection, Goal.Transfer, Mode.Async, call);
    const member = addMember(request, object, access, call);
    connection.core.narrowRequest(request, 0, offset + done, offset + length);
    done += await completeAsync(connection, request, call, [object], options, () => {
      if (bytes.length === length) return copyPiece(object, request, member, bytes, done, access);
      connection.core.abortRequest(request);
      throw invalidArgument(`The array given to ${call} was detached or resized while the call waited.`);
    });
  }
}
