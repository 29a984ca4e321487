// A real S3 server for tests: SeaweedFS, on loopback alone.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';

const WEED = process.env.RESHEAP_WEED;
const HOST = '127.0.0.1';
const KEYS = { accessKeyId: 'test', secretAccessKey: 'test-secret' };
const PORTS = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

/** Tests that need it skip without it. */
export const hasSeaweed = Boolean(WEED);

if (!hasSeaweed) process.stderr.write('Skipping what needs S3: set RESHEAP_WEED to the weed program of SeaweedFS.\n');

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/**
 * Resolves once `url`, an empty bucket, can be written. Give `s3` as the option of that name, or `variables` to a
 * process. `keys(prefix)` lists the bucket with another client than the library's.
 */
export async function startSeaweed() {
  const directory = mkdtempSync(join(tmpdir(), 'resheap-s3-'));
  const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
  const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }));
  const ports = await freePorts(PORTS.length);
  const flags = [
    // Left to itself it would listen on the machine's outside address, and report to its makers.
    ...[`-ip=${HOST}`, `-ip.bind=${HOST}`, `-s3.ip.bind=${HOST}`, '-master.telemetry=false', '-master.peers=none'],
    ...['filer', 's3'].map((part) => `-${part}.localSocket=${part}.sock`),
    ...PORTS.map((name, index) => `-${name}=${ports[index]}`),
    ...['-s3', '-s3.port.iceberg=0', '-s3.config=s3.json', '-dir=.', '-master.volumeSizeLimitMB=64', '-volume.max=64'],
  ];
  const server = spawn(WEED, ['-logdir=.', 'server', ...flags], { cwd: directory, stdio: 'ignore' });
  const ended = once(server, 'exit');
  const kill = () => server.kill('SIGKILL');
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    kill();
    await ended;
    rmSync(directory, { recursive: true, force: true });
  }

  const endpoint = `http://${HOST}:${ports[PORTS.indexOf('s3.port')]}`;
  const client = new AwsClient({ ...KEYS, service: 's3', region: 'us-east-1', retries: 0 });
  const request = (path, init) => client.fetch(`${endpoint}/grids${path}`, init);
  async function isReady() {
    await request('', { method: 'PUT' });
    return (
      (await request('/ready', { method: 'PUT', body: '1' })).ok && (await request('/ready', { method: 'DELETE' })).ok
    );
  }
  for (const deadline = Date.now() + 90_000; !(await isReady().catch(() => false)); await sleep(200)) {
    if (Date.now() < deadline && server.exitCode === null) continue;
    await stop();
    throw new Error('SeaweedFS did not start.');
  }

  return {
    url: 's3://grids',
    s3: { endpoint, ...KEYS },
    variables: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
      AWS_SESSION_TOKEN: '',
    },
    pid: server.pid,
    request,
    async keys(prefix = '') {
      const xml = await (await request(`?list-type=2&prefix=${encodeURIComponent(prefix)}`)).text();
      return Array.from(xml.matchAll(/<Key>([^<]*)/g), ([, key]) => key);
    },
    stop,
  };
}
