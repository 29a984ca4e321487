// Reads a trace file.
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { MAX_INTEGER } from '../../base/checks.js';
import { MiB } from '../../base/units.js';
import { readInput } from '../input.js';
import { type ColumnChoice, type Layout, cellsOf, csvOptions, findLayout } from './columns.js';
import { doubtsOf } from './doubts.js';
import { readSize, withoutExponent } from './numbers.js';

export interface Trace {
  /** The object of each access, numbered from 1. */
  ids: Uint32Array;
  /** Of each object, from id 1. */
  sizes: number[];
  /** Without sizes, every object counts as 1. */
  unit: 'bytes' | 'objects';
  /** The size of all objects, and of all accesses. */
  footprint: number;
  requested: number;
  layout: Layout;
}

const MAX_FILE_BYTES = 128 * MiB;
const MAX_OBJECTS = 2 ** 22;
const SPREADSHEET_ERROR = /^#(N\/A|[A-Z/0]+[!?])$/;

/** Bytes below the tab are 3.5% of random ones, and absent from text. The parser knows UTF-16 by its mark. */
function checkIsText(path: string, file: Buffer): void {
  const head = file.subarray(0, 65536);
  if ((head[0] === 0xff && head[1] === 0xfe) || head.filter((byte) => byte < 9).length <= head.length / 100) return;
  throw new Error(`${path} is a binary file, or text in neither UTF-8 nor UTF-16LE. Save the trace as CSV in UTF-8.`);
}

/** Counts lines itself: the parser's own record of them would double its time. */
async function forEachRecord(
  file: Buffer,
  delimiter: string,
  fail: (line: number, problem: string) => never,
  visit: (record: string[], row: number, line: number) => void,
): Promise<void> {
  let row = 0,
    line = 1;
  const parser = parse(csvOptions(delimiter)).on('data', (record: string[]) => {
    try {
      if (!parser.destroyed) visit(record, row++, line++);
      for (const cell of record) if (cell.includes('\n')) line += cell.split('\n').length - 1;
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  Readable.from(slicesOf(file)).pipe(parser);
  await finished(parser).catch((error: unknown) => {
    if (!(error instanceof CsvError)) throw error;
    fail(line + Number(error.records) - row, 'a quote is never closed, or the line is too long for a trace');
  });
}

function* slicesOf(file: Buffer): Generator<Buffer> {
  for (let start = 0; start < file.length; start += 65536) yield file.subarray(start, start + 65536);
}

const quote = (text: string): string => JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);

/** An object is an id with a size: the same id with another size is another object. */
export async function readTrace(path: string, choice: ColumnChoice, objectSize?: number): Promise<Trace> {
  const file = await readInput(path, 'a trace', MAX_FILE_BYTES);
  checkIsText(path, file);
  const failAt = (line: number, problem: string): never => {
    throw new Error(`${path}, line ${line}: ${problem}.`);
  };
  const layout = findLayout(file, choice, failAt);
  const { delimiter, heading, rowsToSkip, columnCount, objectColumn, sizeColumn } = layout;
  const doubts = doubtsOf(layout, choice.objectColumn !== undefined, choice.sizeColumn !== undefined);
  if (sizeColumn >= 0 && objectSize !== undefined)
    throw new Error(`${path} has sizes of its own: leave out --object-size, or add --size-column none.`);

  // An access takes two bytes or more, and the pages that stay unused cost nothing.
  const ids = new Uint32Array((file.length >> 1) + 1),
    sizes: number[] = [];
  const byName = new Map<string, number>(),
    bySizeAndName = new Map<string, number>();
  let length = 0,
    line = 0,
    footprint = 0,
    requested = 0;
  /** Objects whose ids are not numbers. */
  let wordCount = 0,
    firstWord: { name: string; line: number; id: number } | undefined;
  const fail = (problem: string): never => failAt(line, problem);

  function idOf(name: string, size: number): number {
    const first = byName.get(name);
    if (first && sizes[first - 1] === size) return first;
    const [map, key] = first ? [bySizeAndName, `${size} ${name}`] : [byName, name];
    const known = first && map.get(key);
    if (known) return known;
    if (/[\0\ufffd]/.test(name)) fail('this is binary data, or text that is not UTF-8. Save the trace as CSV in UTF-8');
    if (SPREADSHEET_ERROR.test(name)) fail(`${quote(name)} is a spreadsheet's error, not an object`);
    const plain =
      withoutExponent(name) ?? fail(`a spreadsheet has rounded the id ${quote(name)}. Format the column as text`);
    if (plain !== name) return idOf(plain, size);
    if (!/^-?\d+$/.test(name) && ++wordCount === 1) firstWord = { name, line, id: sizes.length + 1 };
    if (sizes.length === MAX_OBJECTS) fail(`there are more objects than the limit of ${MAX_OBJECTS}`);
    footprint += size;
    map.set(key, sizes.push(size));
    return sizes.length;
  }

  function addAccess(cells: string[]): void {
    const name = cells[objectColumn],
      sizeText = cells[sizeColumn];
    // Traces that were joined end to end repeat their heading.
    if (heading && name === heading[objectColumn] && columnCount > 1 && cells.join() === heading.join()) return;
    if (cells.length > columnCount) fail(`found ${cells.length} values, but the first row has ${columnCount}`);
    if (!name) fail('the object is missing');
    if (name.includes('\n')) fail('a quote is closed on a later line than it opens');
    if (sizeColumn >= 0 && !sizeText) fail(`the size of ${quote(name)} is missing`);
    const size = sizeColumn < 0 ? (objectSize ?? 1) : readSize(sizeText, delimiter);
    if (!(size >= 1)) fail(`the size must be a whole number of bytes above 0, such as 65536, not ${quote(sizeText)}`);
    if (size === requested && /^(grand )?(total|sum):?$/i.test(name)) return;
    if ((requested += size) > MAX_INTEGER) fail('the sizes add up to more than the limit of 2^53 bytes');
    ids[length++] = idOf(name, size);
    for (const doubt of doubts) doubt.see(cells, size);
  }

  await forEachRecord(file, delimiter, failAt, (record, row, firstLine) => {
    line = firstLine;
    const cells = cellsOf(record, delimiter);
    if (row >= rowsToSkip && cells.length > 0) addAccess(cells);
  });
  if (length === 0) throw new Error(`${path} has no accesses.`);
  const ambiguity = doubts.map((doubt) => doubt.verdict()).find(Boolean);
  if (ambiguity) throw new Error(`${path}: ${ambiguity}.`);
  if (
    !heading &&
    firstWord &&
    wordCount === 1 &&
    sizes.length > 2 &&
    ids.indexOf(firstWord.id) === ids.lastIndexOf(firstWord.id)
  ) {
    failAt(
      firstWord.line,
      `${quote(firstWord.name)} is the only id that is not a number. Remove it, or start the file with a heading`,
    );
  }
  const unit = sizeColumn < 0 && objectSize === undefined ? 'objects' : 'bytes';
  return { ids: ids.subarray(0, length), sizes, unit, footprint, requested, layout };
}
