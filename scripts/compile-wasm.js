// Compiles one AssemblyScript entry point to build/wasm/NAME.js (the module in base64) and NAME.d.ts.
import { mkdirSync, writeFileSync } from 'node:fs';
import asc from 'assemblyscript/asc';

const DATA_SEGMENT = /^\s*\(data\b/m;

/** Turns the compiler's declarations into the types of the raw exports, where a `bool` is 0 or 1. */
function declare(bindings) {
  const exports = /declare namespace __AdaptedExports \{[^]*?^\}/m
    .exec(bindings)[0]
    .replaceAll('): boolean;', '): 0 | 1;');
  return `${exports}\nexport type Exports = typeof __AdaptedExports;\ndeclare const base64: string;\nexport default base64;\n`;
}

export async function compileWasm(name, entry, extraArguments = []) {
  const files = new Map();
  const { error, stderr } = await asc.main(
    [entry, '--config', 'asconfig.json', '-o', 'out.wasm', '-t', 'out.wat', '--bindings', 'raw', ...extraArguments],
    { writeFile: (path, contents) => void files.set(path.slice(path.lastIndexOf('.')), contents) },
  );
  process.stderr.write(stderr.toString());
  if (error) throw new Error(`${entry} did not compile`);
  // Each instantiation rewrites data segments, which would reset shared memory under running threads.
  if (DATA_SEGMENT.test(files.get('.wat')))
    throw new Error(`${entry} has a data segment: remove its strings, arrays and managed classes`);
  if (files.get('.wat').includes('memory.atomic.wait'))
    throw new Error(`${entry} has a wait instruction: call the host's \`wait\` instead`);

  mkdirSync('build/wasm', { recursive: true });
  writeFileSync(`build/wasm/${name}.wat`, files.get('.wat'));
  writeFileSync(`build/wasm/${name}.js`, `export default '${Buffer.from(files.get('.wasm')).toString('base64')}';\n`);
  writeFileSync(`build/wasm/${name}.d.ts`, declare(files.get('.ts')));
}
