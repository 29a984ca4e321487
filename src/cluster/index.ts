export type { ClusterOptions, ClusterProgress, ClusterResult } from './options.js';
export { runOnCluster } from './submit.js';
export { type ClusterWorker, type WorkerOptions, startWorker } from './worker.js';
