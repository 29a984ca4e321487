export { MemoryError, type MemoryErrorCode } from './errors/memory-error.js';
export { GiB, KiB, MiB } from './units.js';
export * from './texture/index.js';
export * from './virtual-block/index.js';
