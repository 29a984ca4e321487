import { attachDevice } from 'resheap';

onmessage = async ({ data: { shared, handle } }) => {
  const device = await attachDevice(shared);
  for (const { data } of device.open(handle).chunks()) data.set(data.map((value) => value + 1));
  await device.close();
  postMessage('done');
};
