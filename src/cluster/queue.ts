// The way to BullMQ, and what passes through it.
import { createRequire } from 'node:module';
import type { Redis } from 'ioredis';
import { MemoryError, invalidArgument } from '../base/memory-error.js';

export const QUEUE = 'resheap';
export const { version: VERSION } = createRequire(import.meta.url)('resheap/package.json') as { version: string };

/** References only. All else is in the run's folder. */
export interface JobData {
  readonly version: string;
  readonly folder: string;
  readonly id: string;
  readonly round: number;
  readonly block: number;
  /** Each worker has a job behind this one, so its own may take a second meanwhile and leave nobody idle. */
  readonly isEarly: boolean;
}

const CONNECT_MS = 5000;
const RECONNECT_MS = 500;

export interface Server {
  readonly bullmq: typeof import('bullmq');
  /** Once it has connected, it connects again for as long as it takes. */
  readonly connection: Redis;
  /** For messages: it has no password. */
  readonly name: string;
}

/** A worker's commands wait for the server to come back, and a submitter's fail at once. */
export async function connect(url: string, waits: boolean): Promise<Server> {
  const { protocol, host } = URL.canParse(url) ? new URL(url) : { protocol: '', host: '' };
  if (!/^rediss?:$/.test(protocol)) throw invalidArgument('The server must be a URL such as redis://127.0.0.1:6379.');
  const [bullmq, { Redis }] = await Promise.all([import('bullmq'), import('ioredis')]).catch((cause: unknown) => {
    throw new MemoryError('E_FAIL', 'A cluster needs BullMQ: run npm install bullmq ioredis.', { cause });
  });
  const connection = new Redis(url, {
    lazyConnect: true,
    retryStrategy: () => RECONNECT_MS,
    maxRetriesPerRequest: waits ? null : 0,
    enableOfflineQueue: waits,
    commandTimeout: waits ? undefined : 6 * CONNECT_MS,
  });
  const name = `${protocol}//${host}`;
  // Its errors carry the command that failed, which may hold the password, so only their message is kept.
  let why: string | undefined;
  connection.on('error', ({ message, code }: NodeJS.ErrnoException) => (why ??= message || code));
  const timer = setTimeout(() => connection.disconnect(), CONNECT_MS);
  try {
    await connection.connect();
    return { bullmq, connection, name };
  } catch {
    connection.disconnect();
    throw new MemoryError('E_FAIL', `Cannot reach the server at ${name}: ${why ?? 'it does not answer'}.`);
  } finally {
    clearTimeout(timer);
  }
}
