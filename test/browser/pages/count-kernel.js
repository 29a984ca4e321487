export default function ({ now: { u }, next, begin, end, strides: [row], position, step, params }) {
  if (step === 9 && position[0] === 100 && params.throws) throw new RangeError('too hot');
  if (step === 9 && position[0] === 100 && params.closes) close();
  for (let i = begin; i < end; i++) next.u[i] = 1 + Math.min(u[i - row], u[i + 1]);
}
