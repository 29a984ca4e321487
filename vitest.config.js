import { defineConfig } from 'vitest/config';

/** Tests import the built package, as users do; Node loads it untransformed. */
const project = (name, test) => ({
  test: { name, testTimeout: 60_000, hookTimeout: 120_000, server: { deps: { external: [/\/(dist|build)\//] } }, ...test },
});

export default defineConfig({
  test: {
    projects: [
      project('node', { include: ['test/**/*.test.js'], exclude: ['test/browser/**', 'test/package/**'] }),
      project('browser', { include: ['test/browser/**/*.test.js'], fileParallelism: false }),
      project('package', { include: ['test/package/**/*.test.js'], testTimeout: 600_000, hookTimeout: 600_000 }),
    ],
  },
});
