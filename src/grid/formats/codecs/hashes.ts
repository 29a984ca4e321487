// All that is used of the package, so that the build leaves out the rest.
export { createCRC32, createMD5 } from 'hash-wasm';
