// Bundles the compiler's output in build/ into dist/.
import { chmodSync, existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';

const COMPILED = 'build/js/src';

const isPackage = (id) => !isAbsolute(id) && !/^[.#]/.test(id);

/** Resolves `#platform` and `#wasm/NAME`, and inlines the service thread's code as the string `#service-source`. */
function inlineParts(platform, isService = false) {
  return {
    name: 'inline-parts',
    resolveId(id) {
      if (id === '#platform') return resolve(COMPILED, 'platform', platform, 'index.js');
      if (id.startsWith('#wasm/')) return resolve('build', `${id.slice(1)}.js`);
      return id === '#service-source' ? id : null;
    },
    async load(id) {
      if (id !== '#service-source') return null;
      if (isService) return "export default '';";
      const build = await rollup({ input: resolve(COMPILED, 'service/main.js'), external: isPackage, plugins: [inlineParts(platform, true)] });
      const { output } = await build.generate({ format: platform === 'node' ? 'cjs' : 'es' });
      return `export default ${JSON.stringify(output[0].code)};`;
    },
  };
}

async function write(input, plugins, output, options) {
  const build = await rollup({ input: resolve(COMPILED, input), external: isPackage, plugins, ...options });
  await build.write({ format: 'es', ...output });
}

export async function bundle() {
  for (const platform of ['node', 'browser']) {
    if (!existsSync(resolve(COMPILED, 'platform', platform, 'index.js')) && platform === 'browser') continue;
    await write('index.js', [inlineParts(platform)], { dir: `dist/${platform}` });
  }
  // Internal declarations refer to others that were stripped. None of them reaches the bundle.
  const skipStripped = { shimMissingExports: true, onwarn: (warning, warn) => warning.code === 'SHIMMED_EXPORT' || warn(warning) };
  await write('index.d.ts', [dts({ tsconfig: 'tsconfig.json' })], { file: 'dist/index.d.ts' }, skipStripped);
  await write('cli/main.js', [inlineParts('node')], { dir: 'dist/cli' });
  chmodSync('dist/cli/main.js', 0o755);
}
