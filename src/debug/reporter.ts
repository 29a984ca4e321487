// Holds findings until a point where user code may run or the call may throw, and then delivers them.
import type { MemoryError } from '../errors/memory-error.js';
import type { DebugCallback, DebugMessage, DebugMessageId } from './message.js';

/** An object as messages show it. `toString` gives its noun too. */
export interface Subject {
  readonly name: string;
  toString(): string;
}

type Details = Pick<DebugMessage, 'offset' | 'fenceValue'>;
type Finding = Omit<DebugMessage, 'callSite'>;

/** A warning is given once for each object and call site. This many are remembered. */
const MAX_REMEMBERED = 65536;
const FRAME = /:\d+:\d+\)?$/;

const framesOf = (stack = ''): string[] =>
  stack.split('\n').filter((line) => FRAME.test(line)).map((line) => line.replace(/^\s*at /, ''));

/** The caller of `entry`, or the nearest beyond it that is not in the library's own files, unless a bundler has merged those. */
function callSiteOf(entry: object): string {
  const holder = new Error();
  const folder = /([^\s(@]*[/\\])debug\.js:/.exec(framesOf(holder.stack)[0])?.[1];
  Error.captureStackTrace?.(holder, entry as () => void);
  const frames = framesOf(holder.stack);
  return frames.find((frame) => !['index', 'debug'].some((file) => frame.includes(`${folder}${file}.js:`))) ?? frames[0] ?? '';
}

export class Reporter {
  callback?: DebugCallback;
  private readonly findings: Finding[] = [];
  private readonly warned = new Set<string>();

  constructor(private readonly ErrorClass: typeof MemoryError) {}

  error(id: DebugMessageId, subject: Subject, text: string, details?: Details): void {
    this.findings.push({ id, severity: 'error', text, objectName: subject.name, ...details });
  }

  warn(id: DebugMessageId, subject: Subject, text: string, details?: Details): void {
    this.findings.push({ id, severity: 'warning', text, objectName: subject.name, ...details });
  }

  /** With no callback, it throws the first error once it has printed the rest. `entry` is the function that the user called. */
  deliver(entry: object): void {
    if (!this.findings.length) return;
    const callSite = callSiteOf(entry);
    let thrown: DebugMessage | undefined;
    // One at a time: the callback may throw, or use the device.
    for (let finding; (finding = this.findings.shift()); ) {
      const message = { ...finding, callSite };
      if (this.isRepeated(message)) continue;
      if (this.callback) this.callback(message);
      else if (message.severity === 'error' && !thrown) thrown = message;
      else console.warn(`resheap ${message.severity} [${message.id}]: ${message.text}\n    at ${callSite}`);
    }
    if (thrown) {
      throw Object.assign(new this.ErrorClass('DXGI_ERROR_INVALID_CALL', `[${thrown.id}] ${thrown.text}`), { debugMessage: thrown });
    }
  }

  private isRepeated({ id, severity, objectName, callSite }: DebugMessage): boolean {
    if (severity === 'error' || id.startsWith('live-')) return false;
    if (this.warned.size >= MAX_REMEMBERED) this.warned.clear();
    return this.warned.size === this.warned.add(`${id} ${callSite} ${objectName}`).size;
  }
}
