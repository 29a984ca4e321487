export { diskSettings, holdMemory, scratchDirectory } from './disk.js';
export { throughput, timed } from './measure.js';
export { native, nativeFrom } from './native.js';
export { Unavailable, row } from './row.js';
