import js from '@eslint/js';
import { createTypeScriptImportResolver } from 'eslint-import-resolver-typescript';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Decorators on free functions are AssemblyScript's own syntax, so they are blanked before TypeScript's parser sees them. */
const parser = {
  meta: { name: 'typescript-and-assemblyscript' },
  parseForESLint: (source, options) =>
    typescript.parser.parseForESLint(source.replace(/^@(inline|lazy|unsafe|external\(.*\))/gm, (text) => ' '.repeat(text.length)), options),
};

export default typescript.config(
  { ignores: ['build', 'dist'] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts', '.js'],
      'import-x/resolver-next': [createTypeScriptImportResolver()],
    },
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
    rules: { 'max-len': ['error', 140] },
  },
  {
    files: ['assembly/**/*.ts'],
    rules: { eqeqeq: 'off', 'no-loss-of-precision': 'off' },
  },
);
