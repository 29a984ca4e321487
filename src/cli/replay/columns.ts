// Works out from the first rows of a trace how it is laid out.
import { parse, type Options } from 'csv-parse/sync';
import { isKnownName, namesSize, objectRankOf, plainName } from './names.js';

/** Where a trace's values are. */
export interface Layout {
  delimiter: string;
  /** The heading's cells, if there is one, and how many rows end with it. */
  heading?: string[];
  rowsToSkip: number;
  columnCount: number;
  objectColumn: number;
  /** -1 if the trace has no sizes. */
  sizeColumn: number;
}

/** Columns as the user has named them: by a name in the heading, or by a number from 1. The size may be `none`. */
export interface ColumnChoice {
  objectColumn?: string;
  sizeColumn?: string;
}

type Fail = (line: number, problem: string) => never;
/** A layout whose columns are still to be picked. */
type Shape = Omit<Layout, 'objectColumn' | 'sizeColumn'>;

interface Sample {
  delimiter: string;
  records: string[][];
  /** The `cellsOf` each record. */
  rows: string[][];
}

export const NAME_THE_COLUMNS = 'Give --object-column and --size-column, each a name or a number from 1';

const DELIMITERS = [',', ';', '\t', '|', ' '];
const SAMPLED_ROWS = 200;
/** A heading may have this many rows of title above it. */
const MAX_TITLE_ROWS = 30;
const NUMBER = /^[-+]?\d/;

export const csvOptions = (delimiter: string): Options => ({
  delimiter,
  record_delimiter: ['\r\n', '\n', '\r'],
  bom: true,
  relax_column_count: true,
  relax_quotes: true,
  max_record_size: 65536,
});

/** A row's values without padding; none if it is blank, a comment or the `*` that some published traces have. */
export function cellsOf(record: string[], delimiter: string): string[] {
  let cells = record.map((cell) => cell.trim());
  if (delimiter === ' ') cells = cells.filter(Boolean);
  while (cells.at(-1) === '') cells.pop();
  return (cells.length === 1 && cells[0] === '*') || /^#( |$)/.test(cells[0] ?? '') ? [] : cells;
}

const isPosition = (choice: string): boolean => /^\d+$/.test(choice);
const hasNumber = (cells: string[]): boolean => cells.some((cell) => NUMBER.test(cell));
const hasName = (cells: string[], name: string): boolean => cells.map(plainName).includes(plainName(name));

export function describeColumn({ heading }: Layout, column: number): string {
  return `column ${column + 1}${heading?.[column] ? ` (${JSON.stringify(heading[column])})` : ''}`;
}

function sampleOf(file: Buffer, delimiter: string): Sample {
  const records: string[][] = parse(file.subarray(0, 65536), {
    ...csvOptions(delimiter),
    to: SAMPLED_ROWS,
    skip_records_with_error: true,
  });
  return { delimiter, records, rows: records.map((record) => cellsOf(record, delimiter)) };
}

/** A row that names the object column, or that has all the `names` that the user has given. */
function findHeading({ rows, delimiter }: Sample, names: string[]): Shape | undefined {
  const filled = [...rows.keys()].filter((index) => rows[index].length > 0).slice(0, MAX_TITLE_ROWS);
  const index = filled.find((index) => {
    const cells = rows[index];
    if (names.length && names.every((name) => hasName(cells, name))) return true;
    if (hasNumber(cells) || cells.every((cell) => objectRankOf(cell) === Infinity)) return false;
    // Below a title it must be unmistakable, or an object called "page" would hide the accesses before it.
    return cells.some(namesSize) || (delimiter !== ' ' && (index === filled[0] || hasName(cells, 'object')));
  });
  if (index === undefined) return undefined;
  return { delimiter, heading: rows[index], rowsToSkip: index + 1, columnCount: rows[index].length };
}

/**
 * The names in a comment, if it has one for each column and is not prose. NumPy writes a heading as it is given, so its
 * delimiter need not be that of the rows.
 */
function namesInComment(comment: string, { delimiter, columnCount }: Shape, names: string[]): string[] | undefined {
  const text = comment.replace(/^\s*#\s*((columns?|fields?|format)\s*:\s*)?/i, '');
  for (const separator of new Set([delimiter, ...DELIMITERS])) {
    const cells = cellsOf(text.split(separator), separator);
    if (cells.length !== columnCount || hasNumber(cells)) continue;
    const isNamed = names.length > 0 && names.every((name) => hasName(cells, name));
    const known = cells.filter(isKnownName).length;
    const isList = separator !== ' ' && columnCount > 1 && cells.every((cell) => !/\s/.test(cell));
    // Words that put the object or the size elsewhere than a trace without a heading has them are no mere remark.
    const usual = columnCount === 3 ? 1 : 0;
    const isAtOdds = cells.some((cell, column) =>
      namesSize(cell) ? column !== usual + 1 : objectRankOf(cell) === 0 && column !== usual,
    );
    if (isNamed || isList || known > 1 || (columnCount > 1 && isAtOdds)) return cells;
  }
  return undefined;
}

function findShape(file: Buffer, names: string[]): Shape {
  const samples = DELIMITERS.map((delimiter) => sampleOf(file, delimiter));
  // Names in a heading may have spaces, so those part columns only if nothing else does.
  const merit = ({ delimiter, columnCount }: Shape): number => (delimiter === ' ' ? 0 : columnCount);
  const [headed] = samples.flatMap((sample) => findHeading(sample, names) ?? []).sort((a, b) => merit(b) - merit(a));
  if (headed) return headed;

  // Spaces part columns only before a number, since an id may have them too.
  const { records, rows, delimiter } =
    samples.find((sample) => {
      const [first = [], second = first] = sample.rows.filter((cells) => cells.length > 0);
      const endsInNumber = [first, second].some((row) => row.length === first.length && NUMBER.test(row.at(-1) ?? ''));
      return first.length > 1 && (sample.delimiter !== ' ' || endsInNumber);
    }) ?? samples[0];
  const [first = [''], ...rest] = rows.filter((row) => row.length > 0);
  const start = rows.indexOf(first);
  const shape = { delimiter, rowsToSkip: 0, columnCount: first.length };
  // Words above a column of numbers are a heading, whatever they are.
  const isAboveNumbers = (cell: string, column: number): boolean =>
    !NUMBER.test(cell) &&
    rest.length > 1 &&
    rest.slice(1, MAX_TITLE_ROWS).every((row) => NUMBER.test(row[column] ?? row.at(-1)));
  if (!hasNumber(first) && first.some(isAboveNumbers)) return { ...shape, heading: first, rowsToSkip: start + 1 };
  for (let index = start - 1; index >= 0; index--) {
    const heading = namesInComment(records[index].join(delimiter), shape, names);
    if (heading) return { ...shape, heading, rowsToSkip: index + 1 };
  }
  return shape;
}

/** Throws, through `fail`, where reading on would be a guess. */
export function findLayout(file: Buffer, choice: ColumnChoice, fail: Fail): Layout {
  const hasNoSizes = choice.sizeColumn === 'none';
  const chosen = [choice.objectColumn, hasNoSizes ? undefined : choice.sizeColumn];
  const shape = findShape(
    file,
    chosen.filter((name): name is string => name !== undefined && !isPosition(name)),
  );
  const { heading, columnCount } = shape;
  const refuse = (problem: string): never => fail(shape.rowsToSkip || 1, problem);

  const [object, size] = chosen.map((name, index) => {
    if (name === undefined) return undefined;
    const column = isPosition(name) ? Number(name) - 1 : (heading?.map(plainName).indexOf(plainName(name)) ?? -1);
    if (column >= 0 && column < columnCount) return column;
    const there = heading ? JSON.stringify(heading.join(', ')) : `numbered from 1 to ${columnCount}`;
    return refuse(`--${index ? 'size' : 'object'}-column is '${name}', but the columns are ${there}`);
  });

  // Without a heading, a row is `id`, `id size` or `time id size`.
  const usual = columnCount > 3 ? -1 : columnCount === 3 ? 1 : 0;
  const ranks = heading?.map((cell, column) => (column === size ? Infinity : objectRankOf(cell)));
  const best = ranks && Math.min(...ranks);
  const objectColumn = object ?? (ranks ? (best === Infinity ? -1 : ranks.indexOf(best!)) : usual);
  if (objectColumn < 0) refuse(`no column is named 'object'. ${NAME_THE_COLUMNS}`);
  if (objectColumn === size) refuse(`column ${size + 1} cannot be both the object and the size. ${NAME_THE_COLUMNS}`);
  if (size !== undefined || hasNoSizes || columnCount === 1) return { ...shape, objectColumn, sizeColumn: size ?? -1 };

  const advice = 'Give --size-column with a name, a number from 1, or none';
  if (!heading) {
    if (objectColumn !== usual) refuse(`there is no heading to tell which column has the sizes. ${advice}`);
    return { ...shape, objectColumn, sizeColumn: usual + 1 };
  }
  const sizeColumn = heading.findIndex((cell, column) => column !== objectColumn && namesSize(cell));
  const unclear = sizeColumn < 0 && heading.find((cell) => /size|bytes|length/i.test(cell));
  if (unclear) refuse(`it is unclear whether the column '${unclear}' holds sizes in bytes. ${advice}`);
  return { ...shape, objectColumn, sizeColumn };
}
