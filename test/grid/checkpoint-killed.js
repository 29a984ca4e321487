// A run with checkpoints in a process of its own, which kills itself before the `killAt`th change to a file.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { createDevice } from 'resheap';
import { runStencil } from 'resheap/grid';
import { waves } from './checkpoint-support.js';

const [path, killAt] = process.argv.slice(2);
const CHANGES = [
  [fs, 'writeSync'],
  [fs, 'renameSync'],
  [fs.promises, 'unlink'],
  [fs.promises, 'rm'],
];
let changes = 0;
for (const [owner, name] of CHANGES) {
  const real = owner[name];
  owner[name] = (...args) => {
    if (++changes === Number(killAt)) process.kill(process.pid, 'SIGKILL');
    return real(...args);
  };
}
syncBuiltinESMExports();

const device = await createDevice();
await runStencil({ ...waves(device), steps: 6, checkpoint: { path, everySteps: 2 } });
await device.close();
console.log(changes);
