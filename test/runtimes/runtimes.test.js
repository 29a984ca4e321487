// The smoke suite on other runtimes and in confined places. install.sh installs what it needs.
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { run, useDirectory } from '../package/support.js';
import { temporaryDirectory } from '../support/workers.js';
import { makeProject } from './project.js';
import { TOOLS } from './tools.js';

const project = useDirectory();
beforeAll(() => makeProject(project));

const tool = (name) => join(TOOLS, 'node_modules/.bin', name);
const NODE = [process.execPath];
const BUN = ['env', 'DO_NOT_TRACK=1', tool('bun')];
const DENO = ['env', 'DENO_NO_UPDATE_CHECK=1', tool('deno'), 'run', '-A'];
const PERMISSION = process.allowedNodeEnvironmentFlags.has('--permission')
  ? '--permission'
  : '--experimental-permission';

/** A read-only root with only `data` writable, a user with no name or home, and no /dev/fd. */
const container = (data, ...changes) => [
  ...['bwrap', '--die-with-parent', '--unshare-user', '--uid', '54321', '--unshare-pid', '--ro-bind', '/', '/'],
  ...['--proc', '/proc', '--tmpfs', '/dev', '--dev-bind', '/dev/null', '/dev/null'],
  ...['--dev-bind', '/dev/urandom', '/dev/urandom', '--remount-ro', '/dev'],
  ...['--bind', data, data, '--unsetenv', 'HOME', ...changes],
];
/** As on systems other than Linux. */
const withoutProc = (data) => container(data, '--tmpfs', '/proc', '--setenv', 'TMPDIR', data);
const permitted = (data, ...flags) => [
  ...[...NODE, PERMISSION, `--allow-fs-read=${project}/*`, `--allow-fs-read=${data}/*`, `--allow-fs-write=${data}/*`],
  ...flags,
];

const ALL = ['^(alone|threaded)', 13];

function expectFlushedAtExit(data) {
  expect(readFileSync(join(data, 'exit.txt'), 'utf8')).toBe('flushed');
  expect(readdirSync(data).filter((name) => name.includes('resheap'))).toEqual([]);
}

describe.each([
  ['Bun', () => BUN, ...ALL],
  ['Deno', () => DENO, ...ALL],
  ['Node in a read-only container', (data) => [...container(data), ...NODE], ...ALL],
  ['Node without /proc', (data) => [...withoutProc(data), ...NODE], ...ALL],
  // A memory store names no directory, but the working directory is writable.
  ['Node under --permission, with workers', (data) => permitted(data, '--allow-worker'), ...ALL],
  ['Node under --permission, without', permitted, '^alone|module is refused', 8],
])('%s', (_, commandFor, pattern, count) => {
  test('runs the out-of-core example', async () => {
    const data = temporaryDirectory();
    expect(await run(data, ...commandFor(data), join(project, 'example.mjs'))).toMatch(
      /^Sum \d+, after paging in [1-9]/,
    );
  });

  test('passes the smoke suite', async () => {
    const data = temporaryDirectory();
    const output = await run(data, ...commandFor(data), join(project, 'main.mjs'), data, pattern);
    expect(output.match(/^ok /gm)).toHaveLength(count);
    expectFlushedAtExit(data);
  });
});

test('a container needs no more than store.directory', async () => {
  const data = temporaryDirectory();
  const output = await run(project, ...container(data), ...NODE, 'main.mjs', data, ALL[0]);
  expect(output.match(/^ok /gm)).toHaveLength(ALL[1]);
});

test("Bun refuses threads where /proc does not list them, since it leaves an ended worker's files open", async () => {
  const data = temporaryDirectory();
  // Bun itself needs the rest of /proc, so the library alone is kept from this link.
  const output = await run(project, 'env', 'SMOKE_HIDES_THREADS=1', ...BUN, 'main.mjs', data, '^alone|ing is refused');
  expect(output.match(/^ok /gm)).toHaveLength(9);
});

test.each(['node', 'jsdom'])('Jest passes the smoke suite under %s, with no flag', async (name) => {
  const data = temporaryDirectory();
  const testEnvironment = join(TOOLS, `node_modules/jest-environment-${name}`);
  const config = JSON.stringify({
    testEnvironment,
    testMatch: ['**/*.jest.cjs'],
    cacheDirectory: join(project, 'cache'),
  });
  const output = await run(project, 'env', `SMOKE_DIRECTORY=${data}`, tool('jest'), '--config', config, '--json');
  expect(JSON.parse(output)).toMatchObject({ success: true, numPassedTests: 15 });
  expectFlushedAtExit(data);
});
