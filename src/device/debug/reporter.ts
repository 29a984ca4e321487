// Holds findings until a point where user code may run or the call may throw, and then delivers them.
import type { DebugCallback, DebugMessage, DebugMessageId } from '../../base/debug-message.js';
import type { MemoryError } from '../../base/memory-error.js';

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
/** The library's own frames may fill the usual ten. */
const MAX_FRAMES = 24;

/**
 * The nearest frame outside the library's files or, where a bundler has merged those with the program, the caller of
 * `call`.
 */
function callSiteOf(call: string): string {
  const limit = Error.stackTraceLimit;
  Reflect.set(Error, 'stackTraceLimit', MAX_FRAMES);
  const { stack = '' } = new Error();
  Reflect.set(Error, 'stackTraceLimit', limit);
  const frames = stack
    .split('\n')
    .filter((line) => FRAME.test(line))
    .map((line) => line.replace(/^\s*at /, ''));
  const folder = /([^\s(@]*[/\\])debug\.js:/.exec(frames[0])?.[1];
  const isIn = (frame: string, file: string): boolean => frame.includes(`${folder}${file}.js:`);
  const method = new RegExp(`(\\.|get )${call} |^${call}@`);
  const entry = frames.findIndex((frame) => method.test(frame));
  const callers = frames.slice(entry + 1).filter((frame) => !frame.includes('node:'));
  return (
    callers.find((frame) => !isIn(frame, 'index') && !isIn(frame, 'debug')) ?? (entry < 0 ? '' : (callers[0] ?? ''))
  );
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

  /**
   * With no callback, it throws the first error once it has printed the rest. `call` matches the public method's name.
   */
  deliver(call: string): void {
    if (!this.findings.length) return;
    const callSite = callSiteOf(call);
    let thrown: DebugMessage | undefined;
    // One at a time: the callback may throw, or use the device.
    for (let finding; (finding = this.findings.shift());) {
      const message = { ...finding, callSite };
      if (this.isRepeated(message)) continue;
      if (this.callback) this.callback(message);
      else if (message.severity === 'error' && !thrown) thrown = message;
      else console.warn(`resheap ${message.severity} [${message.id}]: ${message.text}\n    at ${callSite}`);
    }
    if (thrown) {
      throw Object.assign(new this.ErrorClass('DXGI_ERROR_INVALID_CALL', `[${thrown.id}] ${thrown.text}`), {
        debugMessage: thrown,
      });
    }
  }

  private isRepeated({ id, severity, objectName, callSite }: DebugMessage): boolean {
    if (severity === 'error' || id.startsWith('live-')) return false;
    if (this.warned.size >= MAX_REMEMBERED) this.warned.clear();
    return this.warned.size === this.warned.add(`${id} ${callSite} ${objectName}`).size;
  }
}
