// What the file formats add to the grid's bundles: three packages, and two pieces of text that other threads run.
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { transform } from 'esbuild';
import { rollup } from 'rollup';

const COMPILED = 'build/js/src/grid';
const ZSTD = 'node_modules/@bokuweb/zstd-wasm';
const BUILT_IN = {
  '#zstd': `${ZSTD}/dist/web/zstd.js`,
  aws4fetch: 'node_modules/aws4fetch/dist/aws4fetch.esm.mjs',
  'hash-wasm': 'node_modules/hash-wasm/dist/index.esm.js',
};

export const isBuiltIn = (id) => Object.hasOwn(BUILT_IN, id);

async function engineText(platform) {
  const build = await rollup({
    input: resolve(COMPILED, 'formats/engine.js'),
    external: (id) => id.startsWith('node:'),
    context: 'globalThis',
    plugins: [formatParts(platform)],
  });
  const [{ code }] = (await build.generate({ format: 'es', inlineDynamicImports: true })).output;
  return (await transform(code, { minify: true, target: 'es2022' })).code;
}

let zstdText;

/** The package is built for size, and Node 20 inlines no Wasm itself. This takes a quarter off zstd's time there. */
async function zstdBinary() {
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const module = binaryen.readBinary(readFileSync(`${ZSTD}/dist/web/zstd.wasm`));
  module.setFeatures(binaryen.Features.SignExt | binaryen.Features.MutableGlobals);
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setAlwaysInlineMaxSize(60);
  binaryen.setFlexibleInlineMaxSize(150);
  module.runPasses(['inlining']);
  return Buffer.from(module.emitBinary()).toString('base64');
}

const TEXTS = { '#formats-engine': engineText, '#zstd-binary': () => (zstdText ??= zstdBinary()) };

export const formatParts = (platform) => ({
  name: 'format-parts',
  resolveId(id) {
    if (id === '#files') return resolve(COMPILED, 'formats/platform', `${platform}.js`);
    if (id === '#workers') return resolve(COMPILED, 'workers', `${platform}.js`);
    if (isBuiltIn(id)) return { id: resolve(BUILT_IN[id]), moduleSideEffects: false };
    return Object.hasOwn(TEXTS, id) ? id : null;
  },
  load: async (id) =>
    Object.hasOwn(TEXTS, id) ? `export default ${JSON.stringify(await TEXTS[id](platform))};` : null,
});

export function writeNotices() {
  const notices = ['aws4fetch', 'hash-wasm'].map(
    (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`)}`,
  );
  const zstd = `@bokuweb/zstd-wasm\n\n${/^#+ License[^]*/im.exec(readFileSync(`${ZSTD}/README.md`, 'utf8'))[0]}`;
  writeFileSync('dist/NOTICES.txt', ['resheap/grid includes these packages.', ...notices, zstd].join('\n\n----\n\n'));
}
