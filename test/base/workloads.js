// Access patterns for judging the policy. Each gives a list of object numbers from 0.
import { seededRandom } from '../support/random.js';

export const range = (count, first = 0) => Array.from({ length: count }, (_, index) => first + index);
const repeat = (times, pass) => range(times).flatMap(pass);
const within = (count) => (index) => index >= 0 && index < count;

export function shuffled(items, random) {
  return items
    .map((item) => [random(), item])
    .sort((a, b) => a[0] - b[0])
    .map(([, item]) => item);
}

export const sweep = (count, passes, first = 0) => repeat(passes, () => range(count, first));

export const backAndForth = (count, passes) =>
  repeat(passes, (pass) => (pass % 2 ? range(count).reverse() : range(count)));

export const stencil = (count, passes) =>
  repeat(passes, () => range(count).flatMap((i) => [i - 1, i, i + 1].filter(within(count))));

/** A stencil that reads one array and writes the other, then swaps them. */
export const pingPong = (count, passes) =>
  repeat(passes, (pass) =>
    range(count).flatMap((i) => [
      ...[i - 1, i, i + 1].filter(within(count)).map((chunk) => chunk + (pass % 2) * count),
      i + (1 - (pass % 2)) * count,
    ]),
  );

export const tiles = (side, passes) =>
  repeat(passes, () =>
    range(side * side).flatMap((tile) => {
      const x = tile % side,
        y = Math.floor(tile / side);
      return [
        [x, y - 1],
        [x - 1, y],
        [x, y],
        [x + 1, y],
        [x, y + 1],
      ]
        .filter((at) => at.every(within(side)))
        .map(([a, b]) => b * side + a);
    }),
  );

export const matrixMultiply = (side, passes) =>
  repeat(passes, () =>
    range(side * side).flatMap((cell) =>
      range(side).flatMap((k) => [
        cell - (cell % side) + k,
        side * side + k * side + (cell % side),
        2 * side * side + cell,
      ]),
    ),
  );

/** Merges the lists at random, each in its own order and all ending at about the same time. */
export function interleave(lists, seed = 1) {
  const turns = shuffled(
    lists.flatMap((list, index) => list.map(() => index)),
    seededRandom(seed),
  );
  const cursors = lists.map(() => 0);
  return turns.map((index) => lists[index][cursors[index]++]);
}

/** Threads that each sweep their own part and meet after every pass. */
export const threads = (threadCount, count, passes, pattern = sweep) =>
  repeat(passes, (pass) =>
    interleave(
      range(threadCount).map((thread) => pattern(count, 1).map((id) => id + thread * count)),
      pass,
    ),
  );

/** The same, but with threads that take turns of up to `longestTurn` objects, as on a busy machine. */
export function unevenThreads(threadCount, count, passes, longestTurn, seed = 1) {
  const random = seededRandom(seed);
  return repeat(passes, () => {
    const parts = range(threadCount).map((thread) => range(count, thread * count)),
      pass = [];
    while (pass.length < threadCount * count)
      pass.push(...parts[random.int(threadCount)].splice(0, 1 + random.int(longestTurn)));
    return pass;
  });
}

export function zipf(count, length, exponent, seed = 1) {
  const random = seededRandom(seed);
  let total = 0;
  const cumulative = range(count, 1).map((rank) => (total += rank ** -exponent));
  return range(length).map(() => {
    const target = random() * total;
    let low = 0;
    for (let step = 2 ** 20; step >= 1; step /= 2) if (cumulative[low + step - 1] < target) low += step;
    return low;
  });
}

/** Random accesses within `width` objects, which move on by one every `every` accesses. */
export function drift(width, length, every, seed = 1) {
  const random = seededRandom(seed);
  return range(length).map((time) => Math.floor(time / every) + random.int(width));
}

/** A sweep over `width` objects that starts `step` further on each time. */
export const slidingSweep = (width, passes, step) => repeat(passes, (pass) => range(width, pass * step));

export function shuffledPasses(count, passes, seed = 1) {
  const random = seededRandom(seed);
  return repeat(passes, () => shuffled(range(count), random));
}

/** One list after another, each on objects of its own. */
export function phases(...lists) {
  let first = 0;
  return lists.flatMap((list) => {
    const moved = list.map((id) => id + first);
    first = moved.reduce((highest, id) => Math.max(highest, id + 1), first);
    return moved;
  });
}

export const hotSetWithScans = (hot, scan, rounds) =>
  repeat(rounds, (round) => [...zipf(hot, hot * 5, 0, round), ...range(scan, hot + round * scan)]);

/** Sizes from 64 KiB to 4 MiB, log-uniform. */
export const mixedSize = (id) => 65536 * Math.round(64 ** seededRandom(id)());

/**
 * Two to six phases of random kinds and sizes around `room` objects. Each is on new objects, or overlaps earlier ones.
 */
export function randomPhases(room, seed) {
  const random = seededRandom(seed);
  const kinds = [
    (count) => sweep(count * 3, 1),
    (count) => sweep(count, 2 + random.int(10)),
    (count) => backAndForth(count, 2 + random.int(6)),
    (count) => stencil(count, 2 + random.int(6)),
    (count) => shuffledPasses(count, 2 + random.int(6), seed),
    (count) => slidingSweep(count, 6, 1 + random.int(count)),
    (count) => zipf(count * 3, count * 12, 0.4 + random(), seed),
    (count) => drift(count, count * 12, 2 + random.int(20), seed),
  ];
  return repeat(2 + random.int(5), (phase) => {
    const first = random.int(3) ? phase * room * 20 : random.int(room);
    return random
      .pick(kinds)(Math.ceil(room * (0.2 + 2 * random())))
      .map((id) => id + first);
  });
}
