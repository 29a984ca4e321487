// A real Valkey for tests, on loopback alone.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';

const PROGRAM = process.env.RESHEAP_VALKEY;

/** Tests that need it skip without it. */
export const hasValkey = Boolean(PROGRAM);

if (!hasValkey)
  process.stderr.write('Skipping what needs a cluster: set RESHEAP_VALKEY to the valkey-server program.\n');

/** `kill` ends it as a crash would, with all that it held, and `start` brings it back at the same `url`. */
export async function startValkey(password = 'valkey-secret') {
  const finder = createServer().listen(0, '127.0.0.1');
  await once(finder, 'listening');
  const { port } = finder.address();
  await once(finder.close(), 'close');
  const flags = [
    '--bind',
    '127.0.0.1',
    '--port',
    port,
    '--save',
    '',
    '--maxmemory-policy',
    'noeviction',
    '--requirepass',
    password,
  ];
  let server, ended;
  const killNow = () => server.kill('SIGKILL');
  async function start() {
    server = spawn(PROGRAM, flags, { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'inherit'] });
    ended = once(server, 'exit');
    process.once('exit', killNow);
    await new Promise((resolve, reject) => {
      server.stdout.on('data', (text) => /Ready to accept/.test(text) && resolve());
      ended.then(() => reject(new Error('Valkey did not start.')), reject);
    });
  }
  async function kill() {
    process.off('exit', killNow);
    killNow();
    await ended;
  }
  await start();
  return { url: `redis://:${password}@127.0.0.1:${port}`, password, start, kill };
}
