// Remembers the line that created each object, where every thread can read it. The text of each line is kept once:
//
//   lines | length | characters | length | characters | ...        objects | the position of each one's line, plus 1 |
import { callSiteOf } from './reporter.js';
import { Header, LINES_BYTES, type State } from './state.js';

const MAX_LINE_LENGTH = 1024;
/** In place of a position: the library made the object, as a part of another. */
const INNER = 2 ** 32 - 1;

export class Births {
  private readonly lines: Uint16Array;
  private readonly objects: Uint32Array;
  /** Of the lines that this thread has added. */
  private readonly positions = new Map<string, number>();

  constructor(private readonly state: State) {
    const { buffer, birthsStart, connection } = state;
    this.lines = new Uint16Array(buffer, birthsStart, LINES_BYTES / 2);
    this.objects = new Uint32Array(buffer, birthsStart + LINES_BYTES, connection.settings.maxObjects + 1);
  }

  note(record: number, call: string): void {
    const line = callSiteOf(call).slice(-MAX_LINE_LENGTH);
    if (!this.positions.has(line)) this.positions.set(line, this.add(line));
    this.objects[this.indexOf(record)] = this.positions.get(line)!;
  }

  noteInnerPart(record: number): void {
    this.objects[this.indexOf(record)] = INNER;
  }

  isInnerPart(record: number): boolean {
    return this.objects[this.indexOf(record)] === INNER;
  }

  /** Undefined if the stack did not show the line, or there was no room for it. */
  lineOf(record: number): string | undefined {
    const at = this.objects[this.indexOf(record)];
    return (at && String.fromCharCode(...this.lines.subarray(at, at + this.lines[at - 1]))) || undefined;
  }

  private indexOf(record: number): number {
    return this.state.connection.core.indexOfRecord(record);
  }

  private add(line: string): number {
    const at = Atomics.add(this.state.header, Header.LinesLength, line.length + 1) + 1;
    if (at < 0 || at + line.length > this.lines.length) return 0;
    this.lines.set([line.length, ...line.split('').map((character) => character.charCodeAt(0))], at - 1);
    return at;
  }
}
