import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import { createTypeScriptImportResolver } from 'eslint-import-resolver-typescript';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Decorators on free functions are AssemblyScript's own syntax, so they are blanked before TypeScript's parser sees them. */
const parser = {
  meta: { name: 'typescript-and-assemblyscript' },
  parseForESLint: (source, options) =>
    typescript.parser.parseForESLint(
      source.replace(/^@(inline|lazy|unsafe|external\(.*\))/gm, (text) => ' '.repeat(text.length)),
      options,
    ),
};

/** Each tree's top folders, lowest row first. A folder imports only from the rows below its own, types included. */
const LAYERS = {
  src: [
    ['base'],
    ['suballocation'],
    ['runtime'],
    ['memory'],
    ['d3d12'],
    ['device'],
    ['grid', 'webgpu'],
    ['cluster', 'demo'],
    ['cli'],
  ],
  assembly: [
    ['base'],
    ['suballocation', 'tables'],
    ['pager'],
    ['memory'],
    ['d3d12'],
    ['debug', 'demo', 'grid', 'replay'],
    ['modules'],
  ],
};

const zones = Object.entries(LAYERS)
  .flatMap(([tree, rows]) => {
    const unplaced = readdirSync(new URL(tree, import.meta.url)).filter(
      (name) => !name.includes('.') && !rows.flat().includes(name),
    );
    if (unplaced.length) throw new Error(`Give ${tree}/${unplaced[0]} a row in LAYERS.`);
    return rows.flatMap((row, level) =>
      row.map((folder) => ({
        target: `${tree}/${folder}`,
        from: rows
          .slice(level)
          .flat()
          .filter((other) => other !== folder)
          .map((other) => `${tree}/${other}`),
        message: 'Imports run downwards only: see docs/architecture.md.',
      })),
    );
  })
  .filter(({ from }) => from.length);
// What lies below the device knows neither the entry point nor the core's part of a higher layer.
const below = (folder) =>
  LAYERS.src
    .flat()
    .slice(0, LAYERS.src.flat().indexOf(folder))
    .map((name) => `src/${name}`);
zones.push({ target: below('grid'), from: 'src/index.ts' }, { target: below('d3d12'), from: 'assembly/d3d12' });

export default typescript.config(
  { ignores: ['build', 'dist'] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    plugins: { 'import-x': importX },
    settings: { 'import-x/extensions': ['.ts', '.js'], 'import-x/resolver-next': [createTypeScriptImportResolver()] },
    rules: { eqeqeq: 'error', 'prefer-const': 'error' },
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommended],
    languageOptions: { parser },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
    },
  },
  {
    files: ['src/**/*.ts', 'assembly/**/*.ts'],
    rules: {
      'import-x/no-restricted-paths': ['error', { basePath: import.meta.dirname, zones }],
      'no-restricted-properties': [
        'error',
        { object: 'Number', property: 'MAX_SAFE_INTEGER', message: 'See MAX_INTEGER.' },
      ],
      'max-len': ['error', 120, { ignoreStrings: true, ignoreTemplateLiterals: true }],
    },
  },
  { files: ['assembly/**/*.ts'], rules: { eqeqeq: 'off', 'no-loss-of-precision': 'off' } },
);
