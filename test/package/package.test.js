// The package as users get it. One file, because every part needs the one tarball, and packing rebuilds dist/.
import { cpSync, existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build as esbuild } from 'esbuild';
import { PNG } from 'pngjs';
import * as vite from 'vite';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { launchChromium } from '../browser/support/browsers.js';
import { ROOT, install, run, runTool, useDirectory } from './support.js';

const directory = useDirectory();
const project = join(directory, 'from-tarball');
let tarball;

beforeAll(async () => {
  await run(ROOT, 'npm', 'pack', '--pack-destination', directory);
  tarball = join(
    directory,
    readdirSync(directory).find((name) => name.endsWith('.tgz')),
  );
  await install(project, tarball);
});

/** A repository of the files as they are now, committed or not. */
async function installFromGit() {
  const [repository, user] = [join(directory, 'repository'), join(directory, 'from-git')];
  const files = (await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  await run(repository, 'git', 'init');
  await run(repository, 'git', 'add', '.');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  await run(repository, 'git', ...author, 'commit', '--no-gpg-sign', '-m', 'Snapshot');
  await install(user, `git+${pathToFileURL(repository)}`);
  return user;
}

describe.each([
  ['a tarball', () => project],
  ['a git URL', installFromGit],
])('installed from %s', (_, installed) => {
  let cwd;
  beforeAll(async () => void (cwd = await installed()));

  test('the out-of-core example runs', async () => {
    cpSync(join(ROOT, 'examples/out-of-core.js'), join(cwd, 'example.js'));
    expect(await run(cwd, process.execPath, 'example.js')).toMatch(/^Sum \d+, after paging in [1-9]/);
  });

  test('npx resheap demo pages a terrain and draws it', async () => {
    const output = await run(
      cwd,
      'npx',
      '--no',
      'resheap',
      'demo',
      '--size',
      '1024',
      '--budget',
      '2MiB',
      '--steps',
      '3',
      '--threads',
      '2',
    );
    expect(output).toMatch(/Paged +[\d.]+ MiB in/);
    expect(PNG.sync.read(readFileSync(join(cwd, 'terrain.png')))).toMatchObject({ width: 1024, height: 1024 });
  });
});

describe('the tarball', () => {
  test('passes publint', () => runTool(ROOT, 'publint', '--strict', tarball));

  test('passes attw', () => runTool(ROOT, 'attw', tarball, '--profile', 'node16'));

  test("has a library that works without the command line's packages", async () => {
    const bare = join(directory, 'bare');
    cpSync(join(project, 'node_modules/resheap'), join(bare, 'node_modules/resheap'), { recursive: true });
    const program = "import { createDevice } from 'resheap'; console.log((await createDevice()).adapter);";
    expect(await run(bare, process.execPath, '--input-type=module', '-e', program)).toBe('uma\n');
  });
});

describe('types', () => {
  const NODE_TYPES = { types: ['node'], typeRoots: [join(ROOT, 'node_modules/@types')] };

  test.each([
    [
      'nodenext, with the types of Node and no DOM',
      { module: 'nodenext', lib: ['es2022'], ...NODE_TYPES },
      ['globals.ts'],
    ],
    ['nodenext, with neither', { module: 'nodenext', lib: ['es2022'] }, []],
    [
      'bundler, with the DOM',
      { module: 'esnext', moduleResolution: 'bundler', lib: ['es2022', 'dom'] },
      ['globals.ts', 'dom.ts'],
    ],
    [
      'bundler, in a worker',
      { module: 'esnext', moduleResolution: 'bundler', lib: ['esnext', 'webworker'] },
      ['globals.ts', 'dom.ts'],
    ],
  ])('check under %s', async (_, options, files) => {
    cpSync(new URL('types', import.meta.url), project, { recursive: true });
    const compilerOptions = {
      strict: true,
      noEmit: true,
      skipLibCheck: false,
      target: 'es2022',
      types: [],
      ...options,
    };
    writeFileSync(
      join(project, 'tsconfig.types.json'),
      JSON.stringify({ compilerOptions, files: ['usage.ts', 'grid.ts', 'webgpu.ts', ...files] }),
    );
    expect(await runTool(project, 'tsc', '-p', 'tsconfig.types.json')).toBe('');
  });
});

describe('a browser bundle', () => {
  async function bundleOf(names) {
    const stdin = { contents: `export ${names} from 'resheap';`, resolveDir: project };
    return (await esbuild({ stdin, bundle: true, minify: true, format: 'esm', write: false })).outputFiles[0].text;
  }
  const wasmCount = (code) => code.match(/[\w+/]{1000,}/g)?.length ?? 0;

  test('has nothing of Node', async () => {
    expect(await bundleOf('*')).not.toMatch(/["'`]node:|\bprocess\.\w|\bBuffer\.\w/);
  });

  test('of createVirtualBlock alone has its Wasm module, and nothing of devices', async () => {
    const [alone, all] = [await bundleOf('{ createVirtualBlock }'), await bundleOf('*')];
    expect(wasmCount(alone)).toBe(1);
    for (const trace of ['resheap service', 'getDirectory', 'R8G8B8A8', 'budget', 'leaseCount', 'upload ring']) {
      expect([trace, all.includes(trace), alone.includes(trace)]).toEqual([trace, true, false]);
    }
    expect(alone.length).toBeLessThan(20_000);
  });

  test('of a constant has no code', async () => {
    expect(await bundleOf('{ KiB }')).not.toMatch(/function|class|=>|new /);
  });
});

describe('in Chromium, with no configuration', () => {
  const root = join(project, 'app');
  const quiet = { root, configFile: false, logLevel: 'error' };
  const host = '127.0.0.1';
  let browser;

  beforeAll(async () => {
    cpSync(new URL('app', import.meta.url), root, { recursive: true });
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  const preview = (outDir, headers) =>
    vite.preview({ ...quiet, build: { outDir }, preview: { host, port: 0, headers } });
  const SERVERS = {
    'vite dev': async (headers) => (await vite.createServer({ ...quiet, server: { host, port: 0, headers } })).listen(),
    async 'vite build'(headers) {
      await vite.build(quiet);
      return preview('dist', headers);
    },
    async esbuild(headers) {
      await runTool(root, 'esbuild', 'app.js', 'worker.js', '--bundle', '--minify', '--format=esm', '--outdir=out');
      cpSync(join(root, 'index.html'), join(root, 'out/index.html'));
      return preview('out', headers);
    },
  };

  describe.each(Object.keys(SERVERS))('%s', (name) => {
    test.each([
      ['without isolation', {}, { mean: 1 }],
      ['with the two headers, a worker and OPFS', ISOLATION, { mean: 2, files: 1 }],
    ])('%s', async (_, headers, expected) => {
      const server = await SERVERS[name](headers);
      const page = await browser.newPage();
      onTestFinished(() => page.close().then(() => server.close()));
      await page.goto(server.resolvedUrls.local[0]);
      expect(await page.evaluate(() => globalThis.result)).toMatchObject({ didPage: true, size: 100, ...expected });
    });
  });

  test.each([
    ['without isolation', {}, 1],
    ['on workers', ISOLATION, 2],
  ])('vite build runs a TypeScript kernel and a formula %s', async (_, headers, threads) => {
    const app = { ...quiet, root: join(project, 'grid-app') };
    cpSync(new URL('grid-app', import.meta.url), app.root, { recursive: true });
    await vite.build(app);
    const server = await vite.preview({ ...app, preview: { host, port: 0, headers } });
    const page = await browser.newPage();
    onTestFinished(() => page.close().then(() => server.close()));
    await page.goto(server.resolvedUrls.local[0]);
    expect(await page.evaluate(() => globalThis.result)).toEqual({ threads: [threads, threads], values: [320] });
  });
});
