/** The whole program of a stencil's worker, which the build inlines so that no bundler can lose it. */
declare module '#stencil-worker' {
  const source: string;
  export default source;
}
