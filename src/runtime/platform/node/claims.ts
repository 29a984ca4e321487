// Keeps two devices, in any processes, from writing to the same bytes of a file. Node has no file locks.
//
// A *claim* is an empty file, `<board>/<device>/<begin>_<end>_<random>`. Each claim goes on two *boards*, as far as
// they can be written: one beside the file, which other containers see, and one in the temporary directory, which hard
// links elsewhere share. A device first puts up its claim and then reads the others', so of two that race, at least one
// sees the other.
import fs from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { type FileOwner, IMMORTAL } from '../platform.js';
import { attempt, codeOf } from './attempt.js';
import { digest } from './digest.js';
import { isAlive, isListed } from './liveness.js';
import { birthOf } from './proc.js';

/** Two that race both step back, for a random while. */
const ATTEMPTS = 6;
const BACKOFF_MS = 4;
/**
 * A device that cannot be looked up, as in another container, shows that it lives by touching its directory. Its
 * service thread does that, so the program may compute for as long as it likes.
 */
const HEARTBEAT_MS = 500;
const SILENCE_MS = 2000;

/** Its realm, process, the process's birth, the token and lifeDescriptor of its thread, and its id. */
const DEVICE_NAME = /^[\da-f]{12}_\d+_\d*_\d+_-?\d+_[\w-]+$/;

const beating = /* @__PURE__ */ new Set<string>();
let heart: NodeJS.Timeout | undefined;
let realm: string | undefined;

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Equal for processes whose ids mean the same to each other. */
function ownRealm(): string {
  realm ??= digest(
    String([
      attempt(() => fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')) ?? attempt(hostname),
      attempt(() => fs.readlinkSync('/proc/self/ns/pid')),
    ]),
  )
    .toString(16)
    .padStart(12, '0')
    .slice(-12);
  return realm;
}

function isBeating(directory: string): boolean {
  const touchedAt = (): number | undefined => attempt(() => fs.statSync(directory).mtimeMs);
  const first = touchedAt();
  for (let waited = 0; first && waited < SILENCE_MS; waited += HEARTBEAT_MS / 5) {
    sleep(HEARTBEAT_MS / 5);
    if (touchedAt() !== first) return true;
  }
  return false;
}

/** A device lives as long as the thread that created it. Undefined if only its heartbeat can tell. */
function lookUp(device: string): boolean | undefined {
  const [itsRealm, pidText, birth, tokenText, descriptorText] = device.split('_');
  const [pid, token, lifeDescriptor] = [pidText, tokenText, descriptorText].map(Number);
  if (itsRealm !== ownRealm()) return undefined;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false;
  }
  const bornAt = birth ? birthOf(pid) : undefined;
  if (bornAt !== undefined && bornAt !== Number(birth)) return false;
  if (pid === process.pid && !isAlive(token, lifeDescriptor)) return false;
  // Without its birth, the id may be another process's by now.
  if (bornAt === undefined) return undefined;
  return lifeDescriptor === IMMORTAL || isListed(pid, token, lifeDescriptor);
}

const list = (directory: string): string[] => attempt(() => fs.readdirSync(directory)) ?? [];

/** Each other device on a board, and a range that it claims within [begin, end), if it does. */
function* othersOn(board: string, own: string, begin: number, end: number): Generator<[string, number[] | undefined]> {
  for (const device of list(board)) {
    if (device === own || !DEVICE_NAME.test(device)) continue;
    yield [
      device,
      list(join(board, device))
        .map(rangeOf)
        .find(([from, to]) => from < end && begin < to),
    ];
  }
}

const rangeOf = (claim: string): number[] => basename(claim).split('_', 2).map(Number);

const describeRival = (device: string, range: number[]): string =>
  `another device, in process ${device.split('_')[1]}, has its bytes ${range.join(' to ')} open for writing`;

/**
 * Describes a live claim of another device that overlaps [begin, end), if there is one. It clears away the dead that
 * do. `heard` keeps the devices found alive, so that no heartbeat is waited for twice.
 */
function findRival(board: string, own: string, begin: number, end: number, heard: Set<string>): string | undefined {
  for (const [device, overlap] of othersOn(board, own, begin, end)) {
    const directory = join(board, device);
    const isHeard = (): boolean => beating.has(directory) || heard.has(device) || isBeating(directory);
    // Nobody waits for a heartbeat only in order to tidy up.
    const isLive = lookUp(device) ?? (!overlap || isHeard());
    if (isLive && overlap) heard.add(device);
    if (!isLive) attempt(() => fs.rmSync(directory, { recursive: true }));
    else if (overlap) return describeRival(device, overlap);
  }
  return undefined;
}

/** Call before a write. A process that was suspended may have passed for dead, and must not overwrite its successor. */
export function checkClaims(claims: readonly string[]): void {
  for (const claim of claims) {
    if (fs.existsSync(claim)) continue;
    const [begin, end] = rangeOf(claim);
    for (const [device, overlap] of othersOn(dirname(dirname(claim)), basename(dirname(claim)), begin, end)) {
      if (overlap && lookUp(device) !== false)
        throw new Error(`this device's claim on the file has lapsed, and ${describeRival(device, overlap)}`);
    }
  }
}

/** Returns false if it was there already. */
function makeDirectory(path: string): boolean {
  try {
    fs.mkdirSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    return false;
  }
}

/** Returns false if the board cannot be written. */
function putUp(claim: string): boolean {
  const directory = dirname(claim);
  const board = dirname(directory);
  for (let tries = 0; tries < 100; tries++) {
    try {
      const { mode } = fs.statSync(dirname(board));
      // Whoever may add a file beside the board may add a claim to it.
      if (makeDirectory(board)) attempt(() => fs.chmodSync(board, mode));
      if (!fs.lstatSync(board).isDirectory()) break;
      makeDirectory(directory);
      fs.closeSync(fs.openSync(claim, 'wx'));
      return true;
    } catch (error) {
      // Another device has just taken the empty board away.
      if (codeOf(error) !== 'ENOENT') break;
    }
  }
  releaseClaims([claim]);
  return false;
}

function touch(directory: string): boolean {
  return attempt(() => (fs.utimesSync(directory, new Date(), new Date()), true)) ?? false;
}

/** The thread that made a claim touches it too, in case there can be no service thread. */
function beat(): void {
  for (const directory of beating) if (!touch(directory)) beating.delete(directory);
}

/** For the service thread. */
export function keepClaims(list: () => string[]): void {
  setInterval(() => attempt(() => new Set(list().map(dirname)).forEach(touch)), HEARTBEAT_MS);
}

/** Any thread may call this, and more than once. */
export function releaseClaims(claims: readonly string[]): void {
  for (const claim of claims) {
    attempt(() => fs.unlinkSync(claim));
    attempt(() => fs.rmdirSync(dirname(claim)));
    attempt(() => fs.rmdirSync(dirname(dirname(claim))));
  }
}

/** Releases all of a device's claims on the files that this thread has claimed for it. */
export function releaseClaimsOf(id: string): void {
  for (const directory of beating) {
    if (directory.endsWith(`_${id}`)) releaseClaims(list(directory).map((name) => join(directory, name)));
  }
}

/** Claims bytes [begin, end) of a file for a device, or throws. Returns what `releaseClaims` takes. */
export function claimBytes(
  path: string,
  volume: bigint,
  inode: bigint,
  begin: number,
  end: number,
  owner: FileOwner,
): string[] {
  // Hosts that share a directory number its volume differently.
  const boards = [
    join(dirname(fs.realpathSync(path)), `.resheap-${inode}`),
    join(tmpdir(), `.resheap-${volume}-${inode}`),
  ];
  const device = [ownRealm(), process.pid, birthOf(process.pid), owner.token, owner.lifeDescriptor, owner.id].join('_');
  const name = `${begin}_${end}_${Math.random().toString(36).slice(2)}`;
  const heard = new Set<string>();
  for (let attempts = 1; ; attempts++) {
    const claims = boards.map((board) => join(board, device, name)).filter(putUp);
    const rival = boards.map((board) => findRival(board, device, begin, end, heard)).find(Boolean);
    if (!rival) {
      for (const claim of claims) beating.add(dirname(claim));
      heart ??= setInterval(beat, HEARTBEAT_MS).unref();
      return claims;
    }
    releaseClaims(claims);
    if (attempts === ATTEMPTS)
      throw new Error(`${rival}. Close that array first, or share one device between the writers`);
    sleep(Math.random() * BACKOFF_MS * 2 ** attempts);
  }
}
