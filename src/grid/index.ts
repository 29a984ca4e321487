export type { Boundary } from './boundary.js';
export type { GridBox } from './box.js';
export type { CheckpointOptions } from './checkpoint/checkpoint.js';
export { type GridOptions, attachGrid, createGrid } from './create.js';
export type { DataType } from './formats/dtype.js';
export type { GridLocation, LocationOptions, S3Options } from './formats/keys/place.js';
export { type OpenGridOptions, openGrid } from './formats/open.js';
export type { GridFileInfo, OpenedGrid } from './formats/opened.js';
export { s3Store } from './formats/s3-store.js';
export { type SaveGridOptions, saveGrid } from './formats/save.js';
export type { ZarrOptions } from './formats/zarr/arrays.js';
export type { CellsInStep, CellsOf, Grid, GridHandle, Grids, GridsInStep, TileOptions } from './grid.js';
export type { Kernel, KernelCall, KernelModule, KernelSetup } from './row-kernel.js';
export type { GridIndices } from './scattered.js';
export { StencilError } from './stencil/error.js';
export type { StencilOptions, StencilProgress, StencilResult } from './stencil/options.js';
export { runStencil } from './stencil/run.js';
export type { Tile } from './tiles.js';
export { serveKernel } from './workers/serve.js';

// What `resheap/cluster` stands on. It is a bundle of its own, and must share this one's classes and threads.
/** @internal */
export * as internals from './internals.js';
