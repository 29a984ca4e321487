// What the tests run, on the main thread or in a worker. Each returns plain data for the test to judge.
export * from './blocks.js';
export * from './names.js';
export * from './formula.js';
export * from './grids.js';
export * from './debug.js';
export * from './paging.js';
export * from './queues.js';
export * from './sources.js';
export * from './threads.js';
export * from './webgpu.js';
export { inWorker } from './support.js';
