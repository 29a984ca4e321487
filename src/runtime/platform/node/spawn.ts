import { Worker } from 'node:worker_threads';

/** Starts a thread of the library's own. */
export function spawn(source: string, workerData: unknown, name: string): Worker {
  // The program's flags, such as --input-type, are not meant for this source. Its permissions are, and come with them.
  return new Worker(source, { eval: true, workerData, name, ...(!('permission' in process) && { execArgv: [] }) });
}
