// The parts of the erosion demo that run on any platform. The library does not import them.
export { type Erosion, MAX_DROP, NATURAL_TALUS, erosion } from './erosion.js';
export { shade } from './shade.js';
export { type Overview, type Terrain, guessTalus, overviewOf } from './survey.js';
