// The demo's mountains. It keeps no state, and writes to any float32 cells in the memory that it is given.
export { raiseRun } from '../demo/terrain';
