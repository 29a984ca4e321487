// With SMOKE_HIDES_THREADS set, the system seems not to list this thread, as it would not outside Linux.
import fs from 'node:fs';
import process from 'node:process';

const { readlinkSync } = fs;
if (process.env.SMOKE_HIDES_THREADS) fs.readlinkSync = (path) => readlinkSync(path.replace('thread-self', 'missing'));
