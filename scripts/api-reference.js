// Writes docs/api.md from the doc comments. With --check, fails if the file is out of date.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { Application } from 'typedoc';

const PAGE = 'docs/api.md';
const OUT = 'build/api';

const application = await Application.bootstrapWithPlugins({
  entryPoints: ['src/index.ts'],
  plugin: ['typedoc-plugin-markdown'],
  name: 'API reference',
  out: OUT,
  readme: 'none',
  logLevel: 'Error',
  router: 'module',
  disableSources: true,
  excludeInternal: true,
  excludeExternals: true,
  excludePrivate: true,
  hidePageHeader: true,
  hideBreadcrumbs: true,
  useCodeBlocks: true,
  expandParameters: true,
  sort: ['source-order'],
  groupOrder: ['Functions', 'Interfaces', 'Classes', '*'],
  parametersFormat: 'table',
  classPropertiesFormat: 'table',
  interfacePropertiesFormat: 'table',
  typeDeclarationFormat: 'table',
  tableColumnSettings: { hideInherited: true, hideModifiers: true, hideOverrides: true, hideSources: true },
});
await application.generateOutputs(await application.convert());

/** A signature already shows its parameters and result, so sections that only repeat it go. */
const page = readFileSync(`${OUT}/README.md`, 'utf8')
  .replace(
    /^#{4,6} (Type Parameters|Parameters|Returns|Inherited from|Implementation of|Overrides|Implements|Extended by)\n[^]*?(?=^#|^\*\*\*$|$(?![^]))/gm,
    '',
  )
  .replace(/^#{4,6} (Call|Get) Signature\n\n/gm, '')
  .replace(/^# .*/, '$&\n\nGenerated from the doc comments by `npm run docs`.');

if (process.argv.includes('--check'))
  assert(readFileSync(PAGE, 'utf8') === page, `${PAGE} is out of date: run npm run docs`);
else writeFileSync(PAGE, page);
