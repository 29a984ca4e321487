import { MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, hostBuffers, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, pattern } from '../support/patterns.js';
import { FAULTS } from '../support/stores/faulty.js';
import { Slot, steeredStore } from '../support/stores/steered.js';
import { FILE_FAULTS, injectIntoFile, injectIntoUserStore } from './faults.js';

function expectMostReported({ injected, reported }) {
  expect(injected).toBeGreaterThan(15);
  // A failed write in the background goes unreported only if its object is destroyed before anything else is written.
  expect(reported).toBeGreaterThan(injected * 0.7);
  expect(reported).toBeLessThanOrEqual(injected);
}

test.each(Object.keys(FAULTS))("%s at each call to the user's store in turn loses nothing", async (fault) => {
  expectMostReported(await injectIntoUserStore(fault));
});

test.each(['a rejected promise', 'a short count'])(
  '%s at each call to a source in turn loses nothing',
  async (fault) => {
    expectMostReported(await injectIntoUserStore(fault, true));
  },
);

test.each(Object.keys(FILE_FAULTS))('%s at each call to the file in turn loses nothing', async (fault) => {
  expectMostReported(await injectIntoFile(fault));
});

test('a write that fails in the background reaches the next caller that needs one, and a lasting fault every caller', async () => {
  const { controls, store } = steeredStore();
  const device = await testDevice({ budget: MiB, store });
  const [a, b] = hostBuffers(device, 2, MiB);
  a.write(0, pattern(MiB, 1));
  Atomics.store(controls, Slot.FailsWrites, 1);
  device.setBudget(0);
  await until(() => device.stats().storeFailures);
  device.setBudget(MiB);
  for (let attempt = 0; attempt < 3; attempt++)
    expect(() => device.acquire({ read: [b] })).toThrow(coded('E_FAIL', /'b0'.*on fire/));
  expect([controls[Slot.Writes], differenceFromPattern(a, 1)]).toEqual([3, -1]);
  Atomics.store(controls, Slot.FailsWrites, 0);
  device.acquire({ read: [b] }).release();
  expect(differenceFromPattern(a, 1)).toBe(-1);
});

test('a store that takes its thread down removes the device, and its waiters are told', async () => {
  const source =
    'export default () => ({ read() {}, write: () => new Promise(() => setTimeout(() => { throw new Error("boom"); })) })';
  const device = await testDevice({ budget: 0, store: { type: 'module', url: `data:text/javascript,${source}` } });
  hostBuffer(device, 9).write(0, pattern(9, 1));
  expect(() => device.trim()).toThrow(coded('DXGI_ERROR_DEVICE_REMOVED', /ran its store/));
});
