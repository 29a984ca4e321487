// Bundles the compiler's output in build/ into dist/.
import { chmodSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { transform } from 'esbuild';
import { rollup } from 'rollup';
import { bundleDeclarations } from './bundle-declarations.js';
import { formatParts, isBuiltIn, writeNotices } from './bundle-formats.js';
import { finishBrowserBundles, inlinePacked } from './finish-browser.js';

const COMPILED = 'build/js/src';

/**
 * Jest runs a CommonJS module among globals of its own: a copy of `process` that never exits, timers that may be fake
 * or jsdom's, and there no `fetch` or streams. The library takes the thread's real ones.
 */
const REAL_GLOBALS = `const {
  process, performance, structuredClone, queueMicrotask, setImmediate, setTimeout, clearTimeout, setInterval, clearInterval,
  fetch, AbortController, ReadableStream, WritableStream, TextEncoder, TextDecoder,
} =
  require('node:vm').runInThisContext('globalThis');`;

/** For `require`, where that cannot load an ES module. */
const commonJs = (file) => ({
  file,
  format: 'cjs',
  intro: REAL_GLOBALS,
  dynamicImportInCjs: false,
  paths: (id) => (id.endsWith('/debug.js') ? './debug.cjs' : id),
});

const isPackage = (id) => !isAbsolute(id) && !/^[.#]/.test(id);

async function serviceChunk(platform) {
  const input = resolve(COMPILED, 'runtime/service/main.js');
  const build = await rollup({ input, external: isPackage, plugins: [inlineParts(platform, true)] });
  return (await build.generate({ format: platform === 'node' ? 'cjs' : 'es' })).output[0];
}

/** Resolves `#platform` and `#wasm/NAME`, and inlines the service thread's code as the string `#service-source`. */
function inlineParts(platform, omitsService = false) {
  return {
    name: 'inline-parts',
    resolveId(id) {
      // A bundle of its own, which shares no chunk with the library's.
      if (id === './debug/index.js') return { id: './debug.js', external: true };
      if (id === '#platform') return resolve(COMPILED, 'runtime/platform', platform, 'index.js');
      if (id === '#liveness') return resolve(COMPILED, 'runtime/platform', platform, 'liveness.js');
      if (id === '#unpack') return resolve(COMPILED, 'base/wasm', `unpack-${platform}.js`);
      if (id.startsWith('#wasm/')) return resolve('build', `${id.slice(1)}.js`);
      return id === '#service-source' ? id : null;
    },
    async load(id) {
      if (id !== '#service-source') return null;
      const source = omitsService ? '' : (await serviceChunk(platform)).code;
      return `export default ${JSON.stringify((await transform(source, { minifyWhitespace: true })).code)};`;
    },
  };
}

/** Leaves what is to be inlined for `finishBrowserBundles`. */
const inlineLater = {
  name: 'inline-later',
  resolveId: (id) => (/^#(wasm\/|service-source)/.test(id) ? { id, external: true, moduleSideEffects: false } : null),
};

/** Importing one of Node's modules loads all that it offers lazily, such as the streams of `fs`. Requiring it does not. */
const requireBuiltins = {
  name: 'require-builtins',
  resolveId(id, importer) {
    if (id === '\0require') return id;
    if (importer === '\0require') return false;
    return id.startsWith('node:') ? { id: `\0${id}`, syntheticNamedExports: true } : null;
  },
  load(id) {
    if (id === '\0require') {
      return `import { createRequire } from 'node:module';
        export const builtin = (name) => process.getBuiltinModule?.(name) ?? createRequire(process.execPath)(name);`;
    }
    if (!id.startsWith('\0node:')) return null;
    const required = `builtin('${id.slice(1)}')`;
    // It takes a tenth of a device's start-up, and a program with one thread never needs it.
    const value = id.endsWith('worker_threads') ? `new Proxy({}, { get: (_, key) => ${required}[key] })` : required;
    return `import { builtin } from '\0require'; export default /* @__PURE__ */ ${value};`;
  },
};

/**
 * Node scans all of the library's text at each start, so the insides of functions and classes are minified. Their names
 * stay for stack traces, lines stay short since Node prints the one that threw, and hints for bundlers stay.
 */
const compact = {
  name: 'compact',
  async renderChunk(code) {
    const statements = this.parse(code).body.map(async ({ type, start, end }) => {
      const text = code.slice(start, end);
      if (!/^(Function|Class)Declaration$/.test(type) || text.includes('@vite-ignore')) return `${text}\n`;
      return (await transform(text, { minify: true, lineLimit: 100, target: 'es2022' })).code;
    });
    return (await Promise.all(statements)).join('');
  },
};

/** Begins the library with the modules that the service thread repeats, since gzip looks back only 32 KiB. */
function inOrderOf({ moduleIds, facadeModuleId }) {
  const shared = moduleIds.filter((id) => isAbsolute(id) && id !== facadeModuleId);
  const imports = shared.map((id) => `import ${JSON.stringify(id)};\n`).join('');
  return { name: 'in-order', transform: (code, id) => (id === resolve(COMPILED, 'index.js') ? imports + code : null) };
}

async function write(input, plugins, output, options) {
  const build = await rollup({
    input: resolve(COMPILED, input),
    external: isPackage,
    context: 'globalThis',
    plugins,
    ...options,
  });
  for (const one of [output].flat()) await build.write({ format: 'es', ...one });
}

/** For an entry point over `resheap`, whose `MemoryError` it must share. Both then resolve to `library`. */
const overLibrary = (platform, library) => ({
  name: 'over-library',
  resolveId(id) {
    if (id === 'resheap') return library;
    if (id === '#workers') return resolve(COMPILED, 'grid/workers', `${platform}.js`);
    return id === '#stencil-worker' ? id : null;
  },
  load: async (id) =>
    id === '#stencil-worker' ? `export default ${JSON.stringify(await stencilWorkerSource(platform))};` : null,
  transform: (code, id) =>
    id.endsWith('memory-error.js')
      ? code.replace(
          /^export class MemoryError [^]*?^}/m,
          "import { MemoryError } from 'resheap';\nexport { MemoryError };",
        )
      : null,
});
const isOtherPackage = (id) => isPackage(id) && id !== 'resheap' && !isBuiltIn(id) && !id.startsWith('\0');

/** One program with the finished library in it, and its debug layer. */
async function stencilWorkerSource(platform) {
  const plugins = [overLibrary(platform, resolve(`dist/${platform}/index.js`)), inlineParts(platform)];
  const build = await rollup({ input: resolve(COMPILED, 'grid/workers/main.js'), external: isOtherPackage, plugins });
  const format = platform === 'node' ? 'cjs' : 'es';
  const [{ code }] = (await build.generate({ format, inlineDynamicImports: true })).output;
  return (await transform(code, { minifyWhitespace: true, minify: platform === 'browser', target: 'es2022' })).code;
}

async function bundleEntry(name, platform) {
  const output = (extension, options) => ({
    ...options,
    file: undefined,
    dir: `dist/${platform}`,
    entryFileNames: `${name}.${extension}`,
    chunkFileNames: (chunk) => `${name}-${chunk.name.replace(/^_(stencil-)?|\..*/g, '')}.${extension}`,
    paths: { resheap: `./index.${extension}` },
  });
  const plugins = [
    overLibrary(platform, { id: 'resheap', external: true }),
    inlineParts(platform),
    formatParts(platform),
  ];
  if (platform === 'browser') plugins.unshift(inlinePacked('#wasm/policy'));
  const outputs = platform === 'node' ? [output('js'), output('cjs', commonJs())] : output('js');
  await write(`${name}/index.js`, plugins, outputs, { external: isOtherPackage });
}

/** For Node alone. It stands on `resheap/grid` too, and has a thread's program beside it. */
async function bundleCluster() {
  const plugins = [overLibrary('node', { id: 'resheap', external: true }), inlineParts('node')];
  const paths = (extension) => ({ resheap: `./index.${extension}`, 'resheap/grid': `./grid.${extension}` });
  const cjs = { ...commonJs('dist/node/cluster.cjs'), paths: paths('cjs') };
  await write('cluster/index.js', plugins, [{ file: 'dist/node/cluster.js', paths: paths('js') }, cjs]);
  await write('cluster/thread.js', plugins, { file: 'dist/node/cluster-thread.js', paths: paths('js') });
}

export async function bundle() {
  const service = await serviceChunk('browser');
  for (const platform of ['node', 'browser']) {
    const outputs = (name, output) => (platform === 'node' ? [output, commonJs(`dist/node/${name}.cjs`)] : output);
    const first = platform === 'browser' ? inlineLater : requireBuiltins;
    const options = { external: (id) => isPackage(id) && !/^(\0|node:)/.test(id) };
    const last = platform === 'browser' ? inOrderOf(service) : compact;
    await write(
      'index.js',
      [first, last, inlineParts(platform)],
      outputs('index', { dir: `dist/${platform}` }),
      options,
    );
    await write(
      'device/debug/index.js',
      [first, inlineParts(platform, true)],
      outputs('debug', { file: `dist/${platform}/debug.js` }),
    );
  }
  await bundleDeclarations();
  await finishBrowserBundles(['dist/browser/index.js', 'dist/browser/debug.js'], service.code);
  for (const name of ['grid', 'webgpu']) for (const platform of ['node', 'browser']) await bundleEntry(name, platform);
  await bundleCluster();
  writeNotices();
  await write('cli/main.js', [inlineParts('node')], { dir: 'dist/cli' });
  // For web pages, workers and benchmarks. They import nothing, and their Wasm is not deflated.
  for (const name of ['index', 'mountains'])
    await write(`demo/${name}.js`, [inlineParts('node')], { dir: 'dist/demo' });
  chmodSync('dist/cli/main.js', 0o755);
}
