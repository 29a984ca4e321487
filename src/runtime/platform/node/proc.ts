// What Linux tells of processes and threads. Elsewhere, or where /proc may not be read, nothing here has an answer.
import fs from 'node:fs';
import { attempt, codeOf } from './attempt.js';

/** Positions in a `stat` file, after the name. */
const STATE = 0;
const FLAGS = 6;
const START_TIME = 19;
/** Set before anyone who waits for the thread hears of its end. */
const PF_EXITING = 4;

/** The system's id of this thread. */
export function ownTask(): number | undefined {
  const [pid, , task] = attempt(() => fs.readlinkSync('/proc/thread-self'))?.split('/') ?? [];
  // A /proc of another namespace numbers processes differently.
  return Number(pid) === process.pid ? Number(task) : undefined;
}

/** When a thread started, which tells those of one id apart. A process's first thread has the process's id. */
export function birthOf(pid: number, task = pid): number | 'ended' | undefined {
  try {
    const text = fs.readFileSync(`/proc/${pid}/task/${task}/stat`, 'latin1');
    const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
    if (fields[STATE] === 'Z' || Number(fields[FLAGS]) & PF_EXITING) return 'ended';
    return fields[START_TIME] ? Number(fields[START_TIME]) : undefined;
  } catch (error) {
    const isMissing = ['ENOENT', 'ESRCH'].includes(codeOf(error));
    return isMissing && attempt(() => fs.statSync(`/proc/${pid}/task`)) ? 'ended' : undefined;
  }
}
