// The parts of the erosion demo that run on any platform. The library does not import them.
export { Band, type Terrain } from './band.js';
export { type Kernels, NATURAL_TALUS, loadKernels } from './kernels.js';
export { type Erode, erodePlainly } from './plain-kernel.js';
export { bytesPerBand, chunkLengthFor } from './plan.js';
export { shade } from './shade.js';
export { type Overview, guessTalus, overviewOf } from './survey.js';
