// The demo's kernels. They keep no state and work on any float32 rows in the memory that they are given.
export { erodeRows } from '../demo/erode';
export { raiseRows } from '../demo/terrain';
