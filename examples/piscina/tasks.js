import { workerData } from 'piscina';
import { attachDevice } from 'resheap';

// Once for each thread. If the pool ends a thread in mid-task, the device releases its leases.
const device = await attachDevice(workerData);

export function fill({ handle, begin, end }) {
  for (const { begin: first, data } of device.open(handle).chunks({ access: 'overwrite', begin, end })) {
    for (let i = 0; i < data.length; i++) data[i] = first + i;
  }
}

export function sum({ handle, begin, end }) {
  let total = 0;
  for (const { data } of device.open(handle).chunks({ access: 'read', begin, end })) {
    for (let i = 0; i < data.length; i++) total += data[i];
  }
  return total;
}
