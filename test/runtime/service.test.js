// What the service thread's death, or its failure to start, must not cost; and the claims that it keeps alive.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MiB, createDevice } from 'resheap';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { runProgram } from '../support/workers.js';

const SOURCE = { url: new URL('../runtimes/smoke/source.mjs', import.meta.url), options: { byte: 7 } };

/** Returns a function that terminates the newest thread. */
function watchThreads() {
  let newest;
  const note = (worker) => (newest = worker);
  process.on('worker', note);
  onTestFinished(() => void process.off('worker', note));
  return () => newest?.terminate();
}

test.each([{ type: 'file' }, { type: 'memory', size: 16 * MiB }])(
  'a $type store and a source outlive the service thread',
  async (store) => {
    const killService = watchThreads();
    const device = await testDevice({ budget: MiB, store });
    const array = device.createPagedArray(Uint8Array, 4 * MiB);
    const sourced = device.createPagedArray(Uint8Array, 4 * MiB, { source: SOURCE });
    for (let round = 1; round <= 3; round++) {
      await array.writeAsync(0, new Uint8Array(4 * MiB).fill(round));
      const reads = [array, sourced].map((each) => each.readAsync(0, new Uint8Array(4 * MiB)));
      await killService();
      const [stored, read] = await Promise.all(reads);
      expect([stored.every((byte) => byte === round), read.every((byte) => byte === 7)]).toEqual([true, true]);
    }
    expect(device.stats().threadsLost).toBeGreaterThan(0);
  },
);

test.each([
  ['is refused', 'throw new Error("no threads")', 'no threads'],
  ['always dies as it starts', 'super("throw new Error(`broken`)", { eval: true })', 'broken'],
])('if the thread %s, callers page for themselves, and those of a source are told', async (_, body, reason) => {
  const { stdout, stderr } = await runProgram(`
    import threads from 'node:worker_threads';
    threads.Worker = class extends threads.Worker { constructor() { ${body} } };
    (await import('node:module')).syncBuiltinESMExports();
    const device = await (await import('resheap')).createDevice({ budget: ${MiB} });
    const array = device.createPagedArray(Uint8Array, ${4 * MiB});
    await array.writeAsync(0, new Uint8Array(array.length).fill(5));
    console.log((await array.readAsync(0, new Uint8Array(1)))[0]);
    const sourced = device.createPagedArray(Uint8Array, 1, { source: { url: '${SOURCE.url}' } });
    await sourced.readAsync(0, new Uint8Array(1)).catch((error) => console.log(error.message));
    try { sourced.read(0, new Uint8Array(1)); } catch (error) { console.log(error.message); }
    await device.close();`);
  const told = expect.stringMatching(`needs the service thread, and .*${reason}`);
  expect([stderr, ...stdout.trim().split('\n')]).toEqual(['', '5', told, told]);
});

describe.runIf(process.platform === 'linux').concurrent('a writer that cannot be looked up', () => {
  const IN_A_CONTAINER =
    "const { readlinkSync } = fs; fs.readlinkSync = (path) => path.endsWith('ns/pid') ? 'other' : readlinkSync(path);";
  const NOT_ON_LINUX =
    "const { readFileSync } = fs; fs.readFileSync = (path, as) => /task/.test(path) ? '' : readFileSync(path, as);";
  const OPEN = `const device = await (await import('resheap')).createDevice();
    const array = device.createPagedArray(Uint8Array, 1, { file: process.env.FILE, access: 'read-write' });`;

  /** Starts a writer, which then blocks its event loop until its input ends. `rival` runs another on the same byte. */
  async function startWriter(disguise, onFinished) {
    const directory = fs.mkdtempSync(join(tmpdir(), 'resheap-test-'));
    const env = { FILE: join(directory, 'data.raw'), TMPDIR: directory };
    const source = `import fs from 'node:fs'; ${disguise} ${OPEN}
      await array.readAsync(0, new Uint8Array(1));
      array.write(0, Uint8Array.of(1));
      console.log('open');
      fs.readSync(0, new Uint8Array(1));
      try { array.flush(); } catch (error) { console.log(error.message); }`;
    const options = { cwd: new URL('../..', import.meta.url), env: { ...process.env, ...env } };
    const child = spawn(process.execPath, ['--input-type=module', '-e', source], options);
    onFinished(() => (child.kill('SIGKILL'), fs.rmSync(directory, { recursive: true, force: true })));
    await once(child.stdout, 'data');
    return { child, file: env.FILE, directory, rival: () => runProgram(OPEN, env) };
  }

  test.for([IN_A_CONTAINER, NOT_ON_LINUX])('keeps its claim while it computes (%#)', async (disguise, context) => {
    const { rival } = await startWriter(disguise, context.onTestFinished);
    context.expect((await rival()).stderr).toContain('open for writing');
  });

  test('blocks nothing once its id is used again', async (context) => {
    const { child, file, directory, rival } = await startWriter(NOT_ON_LINUX, context.onTestFinished);
    await (child.kill('SIGKILL'), once(child, 'exit'));
    const board = join(directory, `.resheap-${fs.statSync(file).ino}`);
    const [name] = fs.readdirSync(board);
    fs.renameSync(join(board, name), join(board, name.split('_').with(1, process.pid).join('_')));
    context.expect((await rival()).code).toBe(0);
  });

  test('does not overwrite the one that took over while it was suspended', async (context) => {
    const { child, file } = await startWriter(IN_A_CONTAINER, context.onTestFinished);
    child.kill('SIGSTOP');
    const device = await createDevice();
    context.onTestFinished(() => device.close());
    const array = device.createPagedArray(Uint8Array, 1, { file, access: 'read-write' });
    array.write(0, Uint8Array.of(2));
    array.flush();
    child.kill('SIGCONT');
    child.stdin.end();
    context.expect(String(await once(child.stdout, 'data'))).toContain('has lapsed');
    context.expect(fs.readFileSync(file)[0]).toBe(2);
  });
});
