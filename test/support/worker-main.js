import { parentPort, workerData } from 'node:worker_threads';
import * as resheap from 'resheap';
import * as patterns from './patterns.js';
import { seededRandom } from './random.js';

const { source, shared, data } = workerData;
const tools = { ...resheap, ...patterns, seededRandom, shared, say: (message) => parentPort.postMessage({ message }) };
const device = shared && (await resheap.attachDevice(shared));
parentPort.postMessage({ result: await (0, eval)(`(${source})`)(device, data, tools) });
