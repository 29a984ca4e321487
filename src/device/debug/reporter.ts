// Holds findings until a point where user code may run or the call may throw, and then delivers them.
import { type DebugCallback, type DebugMessage, type DebugMessageId, WARNINGS } from '../../base/debug-message.js';
import type { MemoryError } from '../../base/memory-error.js';

/** An object as messages show it. `toString` gives its noun too. */
export interface Subject {
  readonly name: string;
  /** Absent if it is gone. */
  readonly record?: number;
  readonly generation?: number;
  toString(): string;
}

type Details = Pick<DebugMessage, 'offset' | 'fenceValue' | 'createdAt'>;
type Finding = readonly [Omit<DebugMessage, 'callSite' | 'objectName'>, Subject];

/** A warning is given once for each object and call site. This many are remembered. */
const MAX_REMEMBERED = 65536;
const FRAME = /:\d+:\d+\)?$/;
/** The library's own frames may fill the usual ten. */
const MAX_FRAMES = 24;
const OWN_FILE = /^(index|debug|grid|webgpu|cluster)\.c?js:/;
const RUNTIME_FRAME = /(^|[ (])node:/;

/**
 * The nearest frame outside the library's files or, where a bundler has merged those with the program, the caller of
 * `call`.
 */
export function callSiteOf(call: string): string {
  const limit = Error.stackTraceLimit;
  Reflect.set(Error, 'stackTraceLimit', MAX_FRAMES);
  const { stack = '' } = new Error();
  Reflect.set(Error, 'stackTraceLimit', limit);
  const frames = stack
    .split('\n')
    .filter((line) => FRAME.test(line))
    .map((line) => line.replace(/^\s*at /, ''));
  const folder = /([^\s(@]*[/\\])debug\.c?js:/.exec(frames[0])?.[1];
  const isOwn = (frame: string): boolean => !!folder && OWN_FILE.test(frame.split(folder)[1] ?? '');
  const method = new RegExp(`(\\.|get )${call} |^${call}@`);
  // A method may pass the call on to a function of the same name.
  const entry = frames.findIndex((frame, at) => method.test(frame) && !method.test(frames[at + 1] ?? ''));
  const callers = frames.slice(entry + 1).filter((frame) => !RUNTIME_FRAME.test(frame));
  return callers.find((frame) => !isOwn(frame)) ?? (entry < 0 ? '' : (callers[0] ?? ''));
}

export class Reporter {
  callback?: DebugCallback;
  private readonly findings: Finding[] = [];
  private readonly warned = new Set<string>();

  constructor(
    private readonly ErrorClass: typeof MemoryError,
    /** A bit for each of the `WARNINGS` that counts as an error. */
    private readonly promoted: number,
    private readonly heapOf: (subject: Subject) => string | undefined,
  ) {}

  error(id: DebugMessageId, subject: Subject, text: string, details?: Details): void {
    this.findings.push([{ id, severity: 'error', text, ...details }, subject]);
  }

  warn(id: DebugMessageId, subject: Subject, text: string, details?: Details): void {
    const severity = (this.promoted >> WARNINGS.indexOf(id)) & 1 ? 'error' : 'warning';
    this.findings.push([{ id, severity, text, ...details }, subject]);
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
      const [found, subject] = finding;
      const heap = this.heapOf(subject);
      const text = heap ? `${found.text} The resource is placed in ${heap}.` : found.text;
      const message = { ...found, text, objectName: subject.name, callSite };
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
