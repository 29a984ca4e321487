/* global test */
const { join } = require('node:path');
const resheap = require('resheap');

const directory = process.env.SMOKE_DIRECTORY;
const { alone, threaded } = require('./scenarios.cjs')(resheap, directory);

for (const [name, scenario] of Object.entries({ ...alone, ...threaded })) test(name, scenario, 30_000);

test('the out-of-core example', require('./example.cjs'), 30_000);

test('an array left open', async () => {
  const options = { file: join(directory, 'exit.txt'), access: 'read-write' };
  (await resheap.createDevice()).createPagedArray(Uint8Array, 7, options).write(0, Buffer.from('flushed'));
});
