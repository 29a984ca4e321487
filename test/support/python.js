import { execFileSync } from 'node:child_process';

const PYTHON = process.env.RESHEAP_PYTHON;

/** Whether there is a Python with the packages that .ci/run installs. Tests that need it skip without it. */
export const hasPython = Boolean(PYTHON);

if (!hasPython) process.stderr.write('Skipping what needs Python: set RESHEAP_PYTHON to one like that of .ci/run.\n');

/** Runs a script, and returns what it printed. */
export const python = (script, options) => execFileSync(PYTHON, ['-c', script], { encoding: 'utf8', ...options });
