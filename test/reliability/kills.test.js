// Aims kills at one part of the core, by keeping a worker busy there.
import { expect, test } from 'vitest';
import { hostBuffers, testDevice } from '../support/devices.js';
import { startWorker } from '../support/workers.js';

test('a kill while the policy is being told of uses leaves the device sound, with its priorities', async () => {
  const device = await testDevice({ maxObjects: 200 });
  for (let kills = 0; kills < 20; kills++) {
    const buffers = hostBuffers(device, 100, 1);
    for (const buffer of buffers) buffer.write(0, Uint8Array.of(7));
    device.setResidencyPriority([buffers[0]], 5);
    const { worker, said } = startWorker(
      device,
      (device, handles, { say }) => {
        const buffers = handles.map((handle) => device.open(handle));
        for (let round = 0; ; round++) {
          for (const buffer of buffers) (buffer.mapOpaque(), buffer.unmap());
          device.queryVideoMemoryInfo();
          if (round === 100) say();
        }
      },
      buffers.map(({ handle }) => handle),
    );
    await said;
    await worker.terminate();
    device.stats();
    for (const buffer of buffers) expect(buffer.map()[0]).toBe(7);
    expect(buffers[0].residency.priority).toBe(5);
    device.validate();
    for (const buffer of buffers) buffer.destroy();
  }
});
