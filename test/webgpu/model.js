// Random frames, CPU writes and budgets, checked against plain arrays. For Node and the browser alike.
import { KiB, MiB, createDevice } from 'resheap';
import { createGpuResidency } from 'resheap/webgpu';
import { seededRandom } from '../support/random.js';
import { createRig, mix } from './rig.js';

const MEMORY_BUDGET = MiB;
const GPU_BUDGETS = [640 * KiB, MiB, 1536 * KiB];
const MAX_BYTES = 96 * KiB;
const MAX_RESIDENT = 2;

function createBuffers(device, random) {
  const size = () => 4 * Math.ceil((MAX_BYTES / 4) * random() ** 2 + 1);
  const pool = device.createPool({ heapType: 'host', heapSize: 256 * KiB, resident: false });
  const heap = device.createHeap({ heapType: 'host', size: 512 * KiB, resident: false });
  const array = device.createPagedArray(Uint32Array, 256 * KiB, { chunkLength: 16 * KiB });
  const several = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  return [
    ...several(48, (i) =>
      device.createCommittedResource({ heapType: i % 4 ? 'host' : 'default', size: size(), resident: false }),
    ),
    ...several(16, (i) => array.chunk(i)),
    ...several(4, (i) => device.createPlacedResource(heap, i * 128 * KiB, { size: size() })),
    ...several(16, () => pool.allocate({ size: 4 + 4 * random.int(4 * KiB) })),
  ];
}

/** Returns the faults that it found, and figures that show what was exercised. */
export async function runModel(gpuApi, seed, steps) {
  const random = seededRandom(seed);
  const rig = await createRig(gpuApi);
  const device = await createDevice({ budget: MEMORY_BUDGET });
  let budget = GPU_BUDGETS[1];
  const gpu = await createGpuResidency(device, rig.gpuDevice, { budget, uploadBytesPerFrame: 256 * KiB });
  const faults = [];
  rig.onGrowth = (bytes) => bytes > budget && faults.push(`${bytes} bytes under a budget of ${budget}`);

  const items = createBuffers(device, random).map((resource, index) => ({
    resource,
    index,
    words: new Uint32Array(resource.size / 4),
    isDirty: false,
  }));
  const resident = [];
  const checks = [];
  let [hits, conflicts, focus] = [0, 0, 0];
  const compare = (what, { index }, actual, expected) => {
    const at = expected.findIndex((word, i) => word !== actual[i]);
    if (at >= 0) faults.push(`${what}: word ${at} of buffer ${index} is wrong`);
  };
  /** Mostly near a point that drifts, as a camera does. */
  const pick = () => items[(Math.floor(focus) + random.int(random() < 0.8 ? 14 : items.length)) % items.length];

  async function flush() {
    await gpu.flush();
    for (const item of items) item.isDirty = false;
  }

  async function writeOnCpu({ resource, words }) {
    const begin = random.int(words.length);
    const part = words.subarray(begin, begin + 1 + random.int(2000)).map(() => random.int(2 ** 32));
    const way = resource.heapProperties.cpuPage === 'not-available' ? 0 : random.int(3);
    words.set(part, begin);
    if (way === 0) return resource.writeAsync(4 * begin, part);
    if (way === 1) {
      const { buffer, byteOffset } = await resource.mapAsync();
      new Uint32Array(buffer, byteOffset + 4 * begin, part.length).set(part);
      return resource.unmap();
    }
    const lease = await device.acquireAsync({ write: [resource] });
    lease.view(resource, Uint32Array).set(part, begin);
    lease.release();
  }

  /** Wants a few, and copies out those that are there. */
  function look(frame, count) {
    const seen = new Map();
    for (let i = 0; i < count; i++) {
      const item = pick();
      const binding = frame.want(item.resource, { order: random() });
      if (binding) seen.set(item, binding);
    }
    hits += seen.size;
    return function submit(...first) {
      const copies = [...seen].map(([item, binding]) => {
        if (gpu.bindingOf(item.resource) !== binding) faults.push(`buffer ${item.index} moved within a frame`);
        return [item, item.words.slice(), ...rig.copy(binding)];
      });
      frame.submit([...first, ...copies.map(([, , commands]) => commands)]);
      for (const [item, expected, , words] of copies) {
        checks.push(words().then((actual) => compare('on the GPU', item, actual, expected)));
      }
    };
  }

  async function compute() {
    const [result, source] = [pick(), pick()];
    if (result === source) return;
    const frame = gpu.beginFrame();
    const submit = look(frame, random.int(2));
    await frame.require({ read: [source.resource], write: [result.resource] });
    mix(result.words, source.words);
    result.isDirty = true;
    submit(rig.mix(gpu.bindingOf(result.resource), gpu.bindingOf(source.resource)));
  }

  const actions = [
    [30, () => look(gpu.beginFrame(), 8)()],
    [30, compute],
    [
      5,
      async function computeBesideAnOpenFrame() {
        const submit = look(gpu.beginFrame(), 1);
        await compute();
        submit();
      },
    ],
    [
      15,
      async function write() {
        const item = pick();
        if (item.isDirty) await flush();
        await writeOnCpu(item);
      },
    ],
    [
      2,
      async function writeOnBothSides() {
        await flush();
        await compute();
        const item = items.find(({ isDirty }) => isDirty);
        if (!item) return;
        const mine = item.words.map(() => random.int(2 ** 32));
        const lease = await device.acquireAsync({ write: [item.resource] });
        const isStillDirty = gpu.stats().dirtyBytes > 0;
        await item.resource.writeAsync(0, mine);
        lease.release();
        const code = await gpu.flush().catch((error) => error.code);
        if (isStillDirty !== (code === 'DXGI_ERROR_INVALID_CALL')) faults.push(`a conflict gave ${code}`);
        const winner = isStillDirty ? random.pick(['cpu', 'gpu']) : 'cpu';
        gpu.resolveConflict(item.resource, winner);
        if (winner === 'cpu') item.words = mine;
        conflicts += Number(isStillDirty);
      },
    ],
    [
      5,
      async function changeResident() {
        if (resident.length === MAX_RESIDENT) {
          const { item, binding } = resident.shift();
          const lease = await device.acquireAsync({ read: [item.resource] });
          if (gpu.bindingOf(item.resource) !== binding) faults.push(`buffer ${item.index} moved while resident`);
          lease.release();
          compare('resident', item, await rig.wordsAt(binding), item.words);
          gpu.evict([item.resource]);
        }
        const item = pick();
        await gpu.makeResident([item.resource]);
        resident.push({ item, binding: gpu.bindingOf(item.resource) });
      },
    ],
    [
      2,
      async function changeBudget() {
        if (random() < 0.7) gpu.evict(resident.splice(0).map(({ item }) => item.resource));
        gpu.setBudget((budget = random.pick(GPU_BUDGETS)));
      },
    ],
    [8, () => Promise.all(checks.splice(0))],
    [3, flush],
  ].flatMap(([weight, action]) => Array(weight).fill(action));

  for (const item of items) await writeOnCpu(item);
  for (let step = 0; step < steps && !faults.length; step++, focus += 0.2) await random.pick(actions)();
  await Promise.all(checks);
  const stats = gpu.stats();
  await gpu.close();
  for (const item of items) {
    compare('after close', item, await item.resource.readAsync(0, new Uint32Array(item.words.length)), item.words);
  }
  if (rig.storageBytes) faults.push(`${rig.storageBytes} bytes were left on the GPU`);
  const validationError = await rig.validationError();
  if (validationError) faults.push(validationError);
  device.validate();
  const { bytesPagedOut } = device.stats();
  await device.close();
  rig.gpuDevice.destroy();
  return { faults, hits, conflicts, bytesPagedOut, ...stats };
}
