// Bundles each entry point's declarations into dist/NAME.d.ts, and dist/NAME.d.cts for `require`.
import { isAbsolute, resolve } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';

/**
 * Lets the declarations check whichever libs a user has: each name is the platform's own type if there is one, or a
 * stand-in. A generic type is taken from its constructor, since a prototype has lost its argument.
 */
const AMBIENT_TYPES = `/// <reference lib="es2022" />
/// <reference lib="esnext.disposable" />
type Ambient<Scope, Name extends string, StandIn> = Scope extends Record<Name, { prototype: infer Type }> ? Type : StandIn;
type AbortSignal = Ambient<typeof globalThis, 'AbortSignal', { readonly aborted: boolean }>;
type URL = Ambient<typeof globalThis, 'URL', { readonly href: string }>;
type AmbientClass<Name extends string, StandIn> = typeof globalThis extends Record<Name, infer Class> ? Class : StandIn;
declare const Readable: AmbientClass<'ReadableStream', new <Chunk>() => AsyncIterable<Chunk>>;
declare const Writable: AmbientClass<'WritableStream', new <Chunk>() => { getWriter(): { write(chunk: Chunk): Promise<void>; close(): Promise<void> } }>;
type ReadableStream<Chunk> = InstanceType<typeof Readable<Chunk>>;
type WritableStream<Chunk> = InstanceType<typeof Writable<Chunk>>;
declare namespace WebAssembly {
    type Scope = typeof globalThis extends { WebAssembly: infer Found } ? Found : unknown;
    type Memory = Ambient<Scope, 'Memory', { readonly buffer: ArrayBufferLike }>;
}
`;

const GPU_TYPES = `type GPUDevice = Ambient<typeof globalThis, 'GPUDevice', { readonly queue: object }>;
type GPUBuffer = Ambient<typeof globalThis, 'GPUBuffer', { readonly size: number; readonly usage: number }>;
type GPUCommandBuffer = Ambient<typeof globalThis, 'GPUCommandBuffer', { label: string }>;
`;

/** Each entry point's folder, and the further ambient types that it needs. */
const ENTRY_POINTS = { index: ['.', ''], grid: ['grid', ''], webgpu: ['webgpu', GPU_TYPES], cluster: ['cluster', ''] };

export async function bundleDeclarations() {
  for (const [name, [folder, moreTypes]] of Object.entries(ENTRY_POINTS)) {
    const build = await rollup({
      input: resolve('build/js/src', folder, 'index.d.ts'),
      external: (id) => !isAbsolute(id) && !/^[.#]/.test(id),
      plugins: [dts({ tsconfig: 'tsconfig.json', respectExternal: true })],
      // Internal declarations refer to others that were stripped. None of them reaches the bundle.
      shimMissingExports: true,
      onwarn: (warning, warn) => warning.code === 'SHIMMED_EXPORT' || warn(warning),
    });
    for (const c of ['', 'c']) {
      const paths = { resheap: `./index.${c}js`, 'resheap/grid': `./grid.${c}js` };
      await build.write({ file: `dist/${name}.d.${c}ts`, banner: AMBIENT_TYPES + moreTypes, paths });
    }
  }
}
