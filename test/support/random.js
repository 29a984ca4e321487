/** A seeded source of numbers in [0, 1), with `int(n)` for [0, n) and `pick(array)`. */
export function seededRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  random.int = (count) => Math.floor(random() * count);
  random.pick = (choices) => choices[random.int(choices.length)];
  return random;
}
