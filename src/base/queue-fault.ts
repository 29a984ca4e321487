/** What a queue did that removed the device. */
export interface QueueFault {
  cause: 'not-resident' | 'destroyed' | 'unmapped' | 'out-of-memory' | 'open-list' | 'failed-list' | 'wrong-type';
  /** The GPU address at fault, or 0 if there is none or its owner is forgotten. */
  address: number;
  /**
   * The name of the object whose memory it is or was: for a placed or reserved resource that is not resident, its heap.
   */
  owner?: string;
  /** The call that recorded or submitted the command. */
  command: string;
  /** The command's position among the calls that recorded its list, from 0. */
  commandIndex: number;
  /** The names of the list and the queue, unless they have been destroyed. */
  list?: string;
  queue?: string;
  /** The number of the call on the queue. The device counts those of all its queues together, from 1. */
  submission: number;
  /** How many submissions had been made when the owner was evicted or destroyed. Absent if it never was resident. */
  goneAfter?: number;
}
