// All that is used of the package, so that the build leaves out the rest. It imports nothing of the library's, which
// would split that into a further file.
export { createCRC32, createMD5 } from 'hash-wasm';
