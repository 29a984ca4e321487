import assert from 'node:assert/strict';
import { formatRow } from './format.js';

/** Thrown by a peer's measurement when the peer is not installed. The rest of the row still runs. */
export class Unavailable extends Error {}

/** Measures one row and reports it. bench/main.js describes the arguments. */
export async function row(name, options, setUp) {
  if (!name.toLowerCase().includes((process.env.RESHEAP_BENCH_ONLY ?? '').toLowerCase())) return;
  const settings = { rounds: 5, higherIsBetter: options.unit.endsWith('/s'), ...options };
  const cleanUps = [];
  try {
    const { ours, ...peers } = await takeTurns(await setUp((cleanUp) => cleanUps.unshift(cleanUp)), settings);
    if (ours instanceof Unavailable) throw ours;
    const result = {
      name,
      unit: settings.unit,
      ours,
      ...(Object.keys(peers).length === 0 && judgeAlone(ours, settings)),
      peers: Object.entries(peers).map(([peer, value]) =>
        value instanceof Unavailable
          ? { name: peer, unavailable: value.message }
          : { name: peer, value, ...judge(ours, value, peer, settings) },
      ),
    };
    if (process.send) await new Promise((resolve) => process.send(result, resolve));
    else console.log(formatRow(result));
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Interleaves the measurements, so that a noisy spell hits every side alike. */
async function takeTurns(sides, { rounds, median, higherIsBetter }) {
  const samples = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(sides)) {
      if (samples[name] instanceof Unavailable) continue;
      try {
        const value = typeof measure === 'function' ? await measure() : measure;
        assert(Number.isFinite(value), `${name} measured ${value}`);
        samples[name].push(value);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        samples[name] = error;
      }
    }
  }
  const pick = (values) => values.sort((a, b) => (higherIsBetter ? b - a : a - b))[median ? values.length >> 1 : 0];
  return Object.fromEntries(
    Object.entries(samples).map(([name, values]) => [name, Array.isArray(values) ? pick(values) : values]),
  );
}

function judgeAlone(ours, { atLeast, atMost }) {
  if (atLeast !== undefined) return { target: `>= ${atLeast}`, met: ours >= atLeast };
  return atMost === undefined ? {} : { target: `<= ${atMost}`, met: ours <= atMost };
}

function judge(ours, theirs, peer, settings) {
  const [atLeast, atMost, within] = [settings.atLeast, settings.atMost, settings.within].map((target) =>
    typeof target === 'object' ? target[peer] : target,
  );
  // One row has one meaning of the ratio, also for its peers without a target.
  const ratio = settings.higherIsBetter || settings.atMost !== undefined ? ours / theirs : theirs / ours;
  if (atLeast !== undefined) return { ratio, target: `>= ${atLeast}x`, met: ratio >= atLeast };
  if (atMost !== undefined) return { ratio, target: `<= ${atMost}x`, met: ratio <= atMost };
  const shortfall = settings.higherIsBetter ? theirs - ours : ours - theirs;
  if (within !== undefined) return { ratio, target: `within ${within}`, met: shortfall <= within };
  return { ratio };
}
