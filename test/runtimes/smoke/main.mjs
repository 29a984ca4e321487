// Usage: main.mjs DIRECTORY PATTERN. Runs the scenarios whose "group: name" matches, and then leaves a file to the exit.
import { join } from 'node:path';
import process from 'node:process';
import * as resheap from 'resheap';
import scenarios from './scenarios.cjs';

const [directory, pattern] = process.argv.slice(2);
for (const [group, members] of Object.entries(scenarios(resheap, directory))) {
  for (const [name, scenario] of Object.entries(members)) {
    if (!new RegExp(pattern).test(`${group}: ${name}`)) continue;
    await scenario();
    console.log(`ok ${group}: ${name}`);
  }
}

const device = await resheap.createDevice({ store: { type: 'file', directory } });
const options = { file: join(directory, 'exit.txt'), access: 'read-write' };
device.createPagedArray(Uint8Array, 7, options).write(0, new TextEncoder().encode('flushed'));
