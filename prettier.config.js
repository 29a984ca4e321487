export default {
  printWidth: 120,
  singleQuote: true,
  objectWrap: 'collapse',
  plugins: ['./scripts/prettier-assemblyscript.js'],
  overrides: [{ files: 'assembly/**/*.ts', options: { parser: 'assemblyscript' } }],
};
