// The demo's erosion as a kernel in plain JavaScript. It rounds where the demo's formula does.
const { fround } = Math;

/** What slides from one height to another. Nothing slides to or from a cell without data. */
function slide(from, to, talus) {
  const drop = fround(from - to);
  const height = Math.abs(drop);
  return height > talus && height < 2 ** 100 ? fround(drop > 0 ? drop - talus : drop + talus) : 0;
}

export function erodeRun({ now: { u }, next: { u: next }, begin, end, strides: [row], params }) {
  const straight = fround(params.talus);
  const diagonal = fround(straight * fround(Math.SQRT2));
  for (let i = begin; i < end; i++) {
    const here = u[i];
    const ahead = fround(slide(u[i + 1], here, straight) + slide(u[i + row], here, straight));
    const west = fround(slide(u[i + row - 1], here, diagonal) - slide(here, u[i - 1], straight));
    const north = fround(slide(here, u[i - row], straight) + slide(here, u[i - row + 1], diagonal));
    const gained = fround(fround(ahead + slide(u[i + row + 1], here, diagonal)) + west);
    const gain = fround(gained - fround(north + slide(here, u[i - row - 1], diagonal)));
    next[i] = gain === 0 ? here : here + fround(gain / 8);
  }
}
