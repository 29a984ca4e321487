import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const ROOT = new URL('../../../shared/data/', import.meta.url);

/** Whether the outside test data lies beside this checkout. Tests that read it skip without it, except in CI. */
export const hasSharedData = existsSync(ROOT);

if (!hasSharedData) {
  if (process.env.RESHEAP_REQUIRE_DATA) throw new Error('CI needs the outside test data in ../shared/data.');
  process.stderr.write('Skipping what needs the outside test data: ../shared/data is not there.\n');
}

export const sharedDataPath = (name) => fileURLToPath(new URL(name, ROOT));
