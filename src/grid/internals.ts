export { contentsOf } from './checkpoint/identity.js';
export { jsonBytes, parseJson } from './formats/json.js';
export { storeAt } from './formats/keys/open.js';
export { placeOf } from './formats/keys/place.js';
export { newArray, openArray, publishArray } from './formats/zarr/arrays.js';
export { beginBeside, checkReplaceable, commitBeside } from './formats/zarr/save.js';
export { writeChunks } from './formats/zarr/write.js';
export { kernelSourceOf } from './kernel-source.js';
export { radiusOf, runStencilWith } from './stencil/run.js';
