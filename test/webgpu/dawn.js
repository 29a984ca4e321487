// WebGPU in Node. The `webgpu` package is too large for `npm ci`, so test/webgpu/install.sh puts it elsewhere.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const FOLDER = process.env.RESHEAP_WEBGPU;

export const NO_DAWN = 'set RESHEAP_WEBGPU to a folder in which test/webgpu/install.sh has put the webgpu package';

/** Like `navigator.gpu`, or undefined. Dawn crashes if this is collected before its devices. */
export const dawn =
  FOLDER && (await import(pathToFileURL(createRequire(join(FOLDER, 'index.js')).resolve('webgpu')))).create([]);
