// Holds all available memory but the bytes given, until its parent has gone. It is the first that the system kills.
import { readFileSync, writeFileSync } from 'node:fs';
import { freemem } from 'node:os';

const PIECE_BYTES = 2 ** 26;
const left = Number(process.argv[2]);

function orElse(fallback, action) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

/** What programs could take, page cache included, within a container's limit if there is one. */
function available() {
  const field = (path, name) => Number(readFileSync(path, 'utf8').match(new RegExp(`^${name}\\s+(\\d+)`, 'm'))[1]);
  const limit = orElse(NaN, () => Number(readFileSync('/sys/fs/cgroup/memory.max', 'utf8')));
  return Math.min(
    orElse(freemem(), () => field('/proc/meminfo', 'MemAvailable:') * 1024),
    limit
      ? limit - field('/sys/fs/cgroup/memory.stat', 'anon') - field('/sys/fs/cgroup/memory.stat', 'shmem')
      : Infinity,
  );
}

orElse(undefined, () => writeFileSync('/proc/self/oom_score_adj', '1000'));
const held = [];
for (let count = Math.floor((available() - left) / PIECE_BYTES); count > 0; count--)
  held.push(Buffer.allocUnsafeSlow(PIECE_BYTES).fill(1));
process.on('disconnect', () => process.exit(held.length && 0)).send('held');
