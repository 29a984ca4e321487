import type { Connection } from '../../runtime/connection.js';

/**
 * Runs before every call by which this thread lets queues go on: a submission of any kind, a signal,
 * `enqueueMakeResident`. What the thread has written must be in memory by the time that it returns. The scratch area is
 * not in use yet.
 */
export function beforePublishing(connection: Connection, runsByItself: boolean): void {
  connection.core.fenceWrites();
  if (runsByItself) connection.needService();
}
