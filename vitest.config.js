import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { BASELINE_FLAGS } from './test/support/baseline.js';

const SLOW_FILES = /\b(faults|races|kills|limits|demo|replay|programs|docs|examples)\.test\.js$/;

/** In a fresh checkout vitest goes by the size of a file, and would leave these short, slow ones to finish alone. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => SLOW_FILES.test(b.moduleId) - SLOW_FILES.test(a.moduleId));
  }
}

/** Tests import the built package, as users do; Node loads it untransformed. */
const project = (name, test) => ({
  test: {
    name,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    server: { deps: { external: [/\/(dist|build)\//] } },
    ...test,
  },
});

export default defineConfig({
  test: {
    // The default leaves one core idle, which is half of a small machine.
    maxWorkers: '100%',
    sequence: { sequencer: SlowFirst },
    projects: [
      project('node', {
        include: ['test/**/*.test.js'],
        exclude: ['test/browser/**', 'test/package/**', 'test/runtimes/**', '**/*.interop.test.js'],
        // These tests start hundreds of processes and use no TLS. Given extra certificates, each would first parse all that it trusts.
        env: { NODE_EXTRA_CA_CERTS: '' },
      }),
      project('baseline', { include: ['test/**/{threads,races,kills}.test.js'], execArgv: BASELINE_FLAGS }),
      project('browser', { include: ['test/browser/**/*.test.js'], fileParallelism: false }),
      project('interop', { include: ['test/**/*.interop.test.js'], env: { NODE_EXTRA_CA_CERTS: '' } }),
      project('runtimes', { include: ['test/runtimes/*.test.js'], env: { NODE_EXTRA_CA_CERTS: '' } }),
      project('package', { include: ['test/package/**/*.test.js'], testTimeout: 600_000, hookTimeout: 600_000 }),
    ],
  },
});
