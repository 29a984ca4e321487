// Short names for internal members and Wasm exports, for the browser's bundles: a user's minifier cannot know that they
// are internal. The library, its service thread and its debug layer all go by one table.
import { readFileSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import binaryen from 'assemblyscript/binaryen';
import { transform } from 'esbuild';
import { parseAst } from 'rollup/parseAst';

const LIBS = createRequire(import.meta.url)
  .resolve('typescript')
  .replace(/typescript\.js$/, '');
const LETTERS = 'etnrisoaclhudfmpgybwvxkSATREMCPIODBLNFUHWGVKzjqYXZJQ';

const wordsOf = (declarations) => declarations.replace(/\/\*[^]*?\*\//g, '').match(/[\w$]+/g);

/** Every member of the language and of the web platform. */
const platformNames = () =>
  readdirSync(LIBS)
    .filter((file) => /^lib\.(es|dom|webworker).*\.d\.ts$/.test(file))
    .flatMap((file) => readFileSync(LIBS + file, 'utf8').match(/[\w$]+(?=\??[:(<])/g) ?? []);

function visit(node, action) {
  if (node.type) action(node);
  for (const child of Object.values(node)) if (child && typeof child === 'object') visit(child, action);
}

/**
 * Maps each name that can be shortened to its short one. Only the members of classes and the exports of Wasm modules
 * can, so the keys of plain data stay. So does any name that the public declarations or the platform have, that the
 * code has as a string, or that crosses the border of a module by name.
 */
export function chooseShortNames({ programs, wasmModules, declarations }) {
  const kept = new Set([...wordsOf(declarations), ...platformNames()]);
  const [internal, uses] = [new Set(), new Map()];
  for (const module of wasmModules.map((bytes) => new WebAssembly.Module(bytes))) {
    for (const { name } of WebAssembly.Module.exports(module)) internal.add(name);
    for (const { module: from, name } of WebAssembly.Module.imports(module)) kept.add(from).add(name);
  }
  visit(
    programs.map((code) => parseAst(code)),
    ({ type, key, left, property, exported, value, quasis }) => {
      if (type === 'MethodDefinition' || type === 'PropertyDefinition') internal.add(key.name);
      if (type === 'AssignmentExpression' && left.object?.type === 'ThisExpression') internal.add(left.property.name);
      if (type === 'MemberExpression') uses.set(property.name, (uses.get(property.name) ?? 0) + 1);
      if (type === 'ExportSpecifier') kept.add(exported.name);
      if (type === 'Literal') kept.add(value);
      if (type === 'TemplateLiteral' && quasis.length === 1) kept.add(quasis[0].value.cooked);
    },
  );
  const names = [...internal].filter((name) => name && !kept.has(name));
  names.sort((a, b) => (uses.get(b) ?? 0) - (uses.get(a) ?? 0));
  return Object.fromEntries(names.map((name, rank) => [name, shortName(rank)]));
}

/** The `$` keeps it apart from every name that stays, and from what a program adds to the library's objects. */
function shortName(rank) {
  const letter = LETTERS[rank % LETTERS.length];
  return rank < LETTERS.length ? `$${letter}` : shortName(Math.floor(rank / LETTERS.length) - 1) + letter;
}

export async function shortenCode(code, names, options) {
  const mangleProps = new RegExp(`^(${Object.keys(names).join('|')})$`);
  return (await transform(code, { mangleProps, mangleCache: names, charset: 'utf8', ...options })).code;
}

/** Takes a module's text, which names its functions by their files. In that order, similar code is deflated together. */
export function shortenExports(text, names) {
  const module = binaryen.parseText(text);
  module.setFeatures(binaryen.Features.Atomics | binaryen.Features.SIMD128 | binaryen.Features.BulkMemory);
  module.runPasses(['reorder-functions-by-name', 'reorder-locals']);
  const exports = Array.from({ length: module.getNumExports() }, (_, index) => module.getExportByIndex(index));
  for (const { name, value } of exports.map(binaryen.getExportInfo)) {
    module.removeExport(name);
    module.addFunctionExport(value, Object.hasOwn(names, name) ? names[name] : name);
  }
  return module.emitBinary();
}
