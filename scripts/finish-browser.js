// Makes the browser's bundles small: shortens internal names, and inlines the packed Wasm and the service thread.
import { readFileSync, writeFileSync } from 'node:fs';
import { constants, deflateRawSync } from 'node:zlib';
import { build } from 'esbuild';
import { separateLocals } from '../build/js/src/base/wasm/unpack-browser.js';
import { chooseShortNames, shortenCode, shortenExports } from './short-names.js';

const INLINED_IMPORT = /^import (\S+) from ['"](#[^'"]+)['"];\n/gm;

/** The browser's `unpack` undoes this. */
function pack(bytes) {
  const [code, locals] = separateLocals(bytes).map((part) => Buffer.from(part));
  // One stream, in which each part gets Huffman codes of its own. Among the locals, short matches do not pay.
  return Buffer.concat([
    deflateRawSync(code, { level: 9, memLevel: 7, finishFlush: constants.Z_SYNC_FLUSH }),
    deflateRawSync(locals, { level: 9, memLevel: 7, strategy: constants.Z_FILTERED }),
  ]).toString('base64');
}

const wasmOf = async (id) => Buffer.from((await import(`../build/${id.slice(1)}.js`)).default, 'base64');
const textOf = (id) => readFileSync(`build/${id.slice(1)}.wat`, 'utf8');

/** For a bundle whose names stay as they are: gives it this Wasm module as the browser's `unpack` takes it. */
export const inlinePacked = (wasmId) => ({
  name: 'inline-packed',
  resolveId: (id) => (id === wasmId ? id : null),
  load: async (id) => (id === wasmId ? `export default '${pack(await wasmOf(id))}';` : null),
});

/**
 * Minifies `program` in one bundle with `library`, and cuts it out again. Its locals then get the names that a user's
 * bundler is likely to give the library's, so gzip finds longer repeats between the two.
 */
async function minifyBeside(program, library) {
  // A statement that a minifier neither drops nor joins to its neighbours.
  const end = 'debugger;';
  const parts = { program: program + end, library };
  function setup({ onResolve, onLoad }) {
    onResolve({ filter: /./ }, ({ path }) => (path in parts ? { path, namespace: 'part' } : { external: true }));
    onLoad({ filter: /./ }, ({ path }) => ({ contents: parts[path] }));
  }
  const { outputFiles } = await build({
    stdin: { contents: "import 'program'; export * from 'library';" },
    plugins: [{ name: 'parts', setup }],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    charset: 'utf8',
    write: false,
  });
  const [code, rest] = outputFiles[0].text.split(end);
  if (rest === undefined) throw new Error("The minifier has moved the end of the service thread's program");
  return code;
}

/** Rewrites bundles that still import `#wasm/NAME` and `#service-source`. `service` is the code of the latter. */
export async function finishBrowserBundles(files, service) {
  const programs = files.map((file) => readFileSync(file, 'utf8'));
  const ids = [...programs.join('\n').matchAll(INLINED_IMPORT)].map((match) => match[2]);
  const wasmIds = [...new Set(ids)].filter((id) => id.startsWith('#wasm/'));
  const wasmModules = await Promise.all(wasmIds.map(wasmOf));
  const declarations = readFileSync('dist/index.d.ts', 'utf8');
  const names = chooseShortNames({ programs: [...programs, service], wasmModules, declarations });

  const packed = new Map(wasmIds.map((id) => [id, pack(shortenExports(textOf(id), names))]));
  // It becomes a string, which a user's minifier cannot reach.
  const source = await minifyBeside(
    await shortenCode(service, names),
    await shortenCode(programs[0].replace(INLINED_IMPORT, ''), names),
  );

  for (const [i, file] of files.entries()) {
    let code = await shortenCode(programs[i].replace(INLINED_IMPORT, ''), names);
    for (const [, variable, id] of programs[i].matchAll(INLINED_IMPORT)) {
      const declaration = `const ${variable} = ${JSON.stringify(packed.get(id) ?? source)};\n`;
      // For gzip: the service thread goes next to the code that it repeats, and base64 where it parts no code.
      code = packed.has(id) ? code + declaration : declaration + code;
    }
    writeFileSync(file, code);
  }
}
