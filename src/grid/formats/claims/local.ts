// On a local disk, the claims are the core's own, so that the two kinds of writer see each other.
import * as fs from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { MAX_INTEGER } from '../../../base/checks.js';
import { invalidArgument } from '../../../base/memory-error.js';
import { checkClaims, claimBytes, keepClaims, releaseClaims } from '../../../runtime/platform/node/claims.js';
import { digest } from '../../../runtime/platform/node/digest.js';
import { openLiveness } from '../../../runtime/platform/node/liveness.js';
import type { Liveness } from '../../../runtime/platform/platform.js';
import { messageOf } from '../errors.js';
import type { ByteRange } from '../keys/store.js';
import type { Claim, Claims } from './claims.js';

const ALL: ByteRange = [0, MAX_INTEGER];

let liveness: Promise<Liveness> | undefined;
let kept: Set<Claim> | undefined;

function keptClaims(): Set<Claim> {
  // The main thread keeps what it has taken already, and must be free to end.
  if (!kept && !isMainThread) keepClaims(() => [...kept!].flat());
  return (kept ??= new Set());
}

export function localClaims(path: string): Claims {
  async function take([offset, length] = ALL): Promise<Claim> {
    const { token, lifeDescriptor } = await (liveness ??= openLiveness());
    const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats) return [];
    // Each is an owner of its own, since two grids of one device do not see each other's tiles either.
    const owner = { id: Math.random().toString(36).slice(2), token, lifeDescriptor };
    try {
      return claimBytes(path, stats.dev, stats.ino || digest(fs.realpathSync(path)), offset, offset + length, owner);
    } catch (error) {
      const [rival] = /in process \d+/.exec(messageOf(error)) ?? [];
      throw rival ? invalidArgument(`it is open for writing, ${rival}. Close that grid first`) : error;
    }
  }
  return {
    take,
    checkFree: async () => releaseClaims(await take()),
    keep(claim) {
      keptClaims().add(claim);
      return {
        confirm: () => checkClaims(claim),
        release() {
          keptClaims().delete(claim);
          releaseClaims(claim);
        },
      };
    },
    release: releaseClaims,
  };
}
