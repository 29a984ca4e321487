import { MiB, attachDevice, createDevice } from 'resheap';

const TASKS = {
  async own() {
    const device = await createDevice({ budget: 4 * MiB });
    const ones = device.createPagedArray(Uint8Array, 16 * MiB);
    for (const { data } of ones.chunks()) data.fill(1);
    let sum = 0;
    for (const { data } of ones.chunks({ access: 'read' })) sum = data.reduce((a, b) => a + b, sum);
    await device.close();
    return { sum };
  },
  async double({ shared, handle }) {
    for (const { data } of (await attachDevice(shared)).open(handle).chunks())
      data.forEach((value, i) => (data[i] = 2 * value));
  },
  async hold({ shared, handle }) {
    const device = await attachDevice(shared);
    device.open(handle).write(0, Uint8Array.of(9));
    device.acquire({ write: [device.open(handle).chunk(0)] });
  },
};

onmessage = ({ data }) =>
  TASKS[data.task](data).then(
    (result) => postMessage({ ...result }),
    (error) => postMessage({ error: `${data.task}: ${error}` }),
  );
