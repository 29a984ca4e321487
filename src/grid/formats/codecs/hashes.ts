// All that is used of the package, so that the build leaves out the rest. Making a hasher compiles Wasm.
import { type IHasher, createCRC32 as crc32, createMD5 as md5 } from 'hash-wasm';
import { keepingAlive } from '../../../base/event-loop.js';

export const createCRC32 = (polynomial: number): Promise<IHasher> => keepingAlive(crc32(polynomial));
export const createMD5 = (): Promise<IHasher> => keepingAlive(md5());
