// The core's constants, for code that the soak also runs, where nothing compiles TypeScript.
import { readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';

const { code } = transformSync(readFileSync(new URL('../../assembly/base/abi.ts', import.meta.url)), { loader: 'ts' });
export const { Access, Goal, INDEX_BITS, Kind, Mode, Result, Status, ThreadRole, Word } = await import(
  `data:text/javascript,${encodeURIComponent(code)}`
);
