// Keeps two devices, in any processes, from writing to the same bytes of a file. Node has no file locks.
//
// A *claim* is an empty file, `<board>/<device>/<begin>_<end>_<random>`. Each claim goes on two *boards*, as far as
// they can be written: one beside the file, which other containers see, and one in the temporary directory, which hard
// links elsewhere share. A device first puts up its claim and then reads the others', so of two that race, at least one
// sees the other.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { type FileOwner, IMMORTAL } from '../platform.js';
import { attempt, codeOf } from './attempt.js';
import { isAlive } from './liveness.js';

/** Two that race both step back, for a random while. */
const ATTEMPTS = 6;
const BACKOFF_MS = 4;
/**
 * A process in another container or on another host cannot be looked up. It shows that it lives by touching its
 * directory.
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
  return (realm ??= createHash('sha1')
    .update(
      String([
        attempt(() => fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')) ?? attempt(hostname),
        attempt(() => fs.readlinkSync('/proc/self/ns/pid')),
      ]),
    )
    .digest('hex')
    .slice(0, 12));
}

/**
 * When a process started, which tells those of one id apart; `'ended'` for a zombie; undefined where the system does
 * not say.
 */
function birthOf(pid: number): string | undefined {
  const fields = attempt(() => fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))
    ?.replace(/^.*\) /s, '')
    .split(' ');
  return fields && (fields[0] === 'Z' ? 'ended' : fields[19]);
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

/** A device lives as long as the thread that created it. */
function isLive(directory: string): boolean {
  const [itsRealm, pidText, birth, tokenText, descriptorText] = basename(directory).split('_');
  const [pid, token, lifeDescriptor] = [pidText, tokenText, descriptorText].map(Number);
  if (itsRealm !== ownRealm()) return isBeating(directory);
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false;
  }
  const bornAt = birthOf(pid);
  if (bornAt && birth && bornAt !== birth) return false;
  if (pid === process.pid) return isAlive(token, lifeDescriptor);
  if (lifeDescriptor === IMMORTAL || !attempt(() => fs.readdirSync(`/proc/${pid}/fd`))) return true;
  return attempt(() => fs.statSync(`/proc/${pid}/fd/${lifeDescriptor}`).mtimeMs) === token * 1000;
}

/**
 * Describes a live claim of another device that overlaps [begin, end), if there is one. It clears away the dead that
 * do.
 */
function findRival(board: string, own: string, begin: number, end: number): string | undefined {
  const list = (directory: string): string[] => attempt(() => fs.readdirSync(directory)) ?? [];
  for (const device of list(board)) {
    const directory = join(board, device);
    if (device === own || !DEVICE_NAME.test(device)) continue;
    const overlap = list(directory)
      .map((claim) => claim.split('_', 2).map(Number))
      .find(([from, to]) => from < end && begin < to);
    // Nobody waits for a heartbeat only in order to tidy up.
    if (!overlap && !device.startsWith(ownRealm())) continue;
    if (!isLive(directory)) attempt(() => fs.rmSync(directory, { recursive: true }));
    else if (overlap)
      return `another device, in process ${device.split('_')[1]}, has its bytes ${overlap.join(' to ')} open for writing`;
  }
  return undefined;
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

function beat(): void {
  for (const directory of beating) {
    if (!attempt(() => (fs.utimesSync(directory, new Date(), new Date()), true))) beating.delete(directory);
  }
}

/** Any thread may call this, and more than once. */
export function releaseClaims(claims: readonly string[]): void {
  for (const claim of claims) {
    attempt(() => fs.unlinkSync(claim));
    attempt(() => fs.rmdirSync(dirname(claim)));
    attempt(() => fs.rmdirSync(dirname(dirname(claim))));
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
  for (let attempts = 1; ; attempts++) {
    const claims = boards.map((board) => join(board, device, name)).filter(putUp);
    const rival = boards.map((board) => findRival(board, device, begin, end)).find(Boolean);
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
