// Benchmark.js for a page or a worker, where it cannot find its own dependency, and would take `Date` for its clock.
import Benchmark from 'benchmark/benchmark.js';
import lodash from 'lodash';

const hrtime = ([, since] = [0, 0]) => [0, performance.now() * 1e6 - since];

// With a document, it would add a script to the page for every sample.
export default Benchmark.runInContext({ _: lodash, process: { hrtime }, document: null });
