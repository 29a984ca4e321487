// The 2-D heat formula of stencil-cases.js, in JavaScript.
export default function ({ now: { u }, next: { u: out }, begin, end, strides: [row] }) {
  for (let i = begin; i < end; i++) out[i] = u[i] + 0.1 * (u[i - row] + u[i + row] + (u[i - 1] + u[i + 1]) - 4 * u[i]);
}
