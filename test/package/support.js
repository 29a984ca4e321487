import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

/** Resolves to the program's output, which is also in the error if it fails. */
export async function run(cwd, program, ...args) {
  try {
    return (await promisify(execFile)(program, args, { cwd, env: { ...process.env, NODE_ENV: undefined } })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

/** Runs one of this project's development tools. */
export const runTool = (cwd, name, ...args) => run(cwd, join(ROOT, 'node_modules/.bin', name), ...args);

/** A directory outside the checkout, for the enclosing suite. */
export function useDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'resheap-package-')));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Makes a user's empty project, and installs the package into it. */
export async function install(project, specifier) {
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), JSON.stringify({ name: 'user', private: true, type: 'module' }));
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', specifier);
}
