// Writes a page of docs/ for each entry point from the doc comments. With --check, fails if one is out of date.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { Application, Converter } from 'typedoc';

/** The folders of src/ that are entry points, beside the library itself. */
const ENTRIES = ['grid', 'webgpu', 'cluster'];
const COMMON = /^(DeviceObject|Pageable|MemoryError)\./;
const OUT = 'build/api';
/** A listener's priority: TypeDoc links inherited members at 0, and puts members in groups at -100. */
const BEFORE_GROUPING = -50;

const application = await Application.bootstrapWithPlugins({
  entryPoints: ['src/index.ts', ...ENTRIES.map((name) => `src/${name}/index.ts`)],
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
  expandObjects: true,
  sort: ['source-order'],
  groupOrder: ['Functions', 'Interfaces', 'Classes', '*'],
  parametersFormat: 'table',
  classPropertiesFormat: 'table',
  interfacePropertiesFormat: 'table',
  typeDeclarationFormat: 'table',
  tableColumnSettings: { hideInherited: true, hideModifiers: true, hideOverrides: true, hideSources: true },
});

/** What all objects or all errors have is shown once. Options are easier to read whole. */
function removeInherited({ project }) {
  const inherited = Object.values(project.reflections).filter((member) => COMMON.test(member.inheritedFrom?.name));
  for (const member of inherited) project.removeReflection(member);
}
application.converter.on(Converter.EVENT_RESOLVE_END, removeInherited, BEFORE_GROUPING);
await application.generateOutputs(await application.convert());

const pageOf = (module) => (module === 'index' ? 'api.md' : `api-${module}.md`);

for (const module of ['index', ...ENTRIES]) {
  const title = module === 'index' ? 'API reference' : `API reference: resheap/${module}`;
  // A signature already shows its parameters and result, so sections that only repeat it go.
  const page = readFileSync(`${OUT}/${module}.md`, 'utf8')
    .replace(
      /^#{4,6} (Type Parameters|Parameters|Returns|Inherited from|Implementation of|Overrides|Implements|Extended by)\n[^]*?(?=^#|^\*\*\*$|$(?![^]))/gm,
      '',
    )
    .replace(/^#{4,6} (Call|Get) Signature\n\n/gm, '')
    // So do the rows of an inline type's members, if they have no comment.
    .replace(/^\| `\w+\.[^`]+` \|.*\| - \|\n/gm, '')
    .replace(/]\((\w+)\.md/g, (_, other) => `](${pageOf(other)}`)
    .replace(
      /^# .*/,
      `# ${title}\n\nGenerated from the doc comments by \`npm run docs\`. A type also has the members of those that it extends.`,
    );
  const path = `docs/${pageOf(module)}`;
  if (process.argv.includes('--check'))
    assert(readFileSync(path, 'utf8') === page, `${path} is out of date: run npm run docs`);
  else writeFileSync(path, page);
}
