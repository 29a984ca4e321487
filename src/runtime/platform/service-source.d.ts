/** The service thread's whole program, which the build inlines so that no bundler can lose it. */
declare module '#service-source' {
  const source: string;
  export default source;
}
