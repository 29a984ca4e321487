// Works out from the first rows of a trace how it is laid out.
import { parse, type Options } from 'csv-parse/sync';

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

const DELIMITERS = [',', ';', '\t', '|', ' '];
const SAMPLED_ROWS = 30;

/** In order of preference. */
const OBJECT_NAMES = [
  /^obj(ect)?(id|name)?$/,
  /^(resource|block|page|chunk)(id|name)?$/,
  /^(id|key|handle)$/,
  /^name$/,
];
const SIZE_NAME = /^(obj(ect)?)?(size|bytes|size(in)?(b|bytes))$/;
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

function withHeading(rows: string[][], delimiter: string): Layout | undefined {
  const first = rows.findIndex((row) => row.length > 0);
  for (const [index, heading] of rows.entries()) {
    const names = heading.map((cell) => cell.toLowerCase().replace(/[^a-z0-9]/g, ''));
    const objectColumn = OBJECT_NAMES.map((pattern) => names.findIndex((name) => pattern.test(name))).find(
      (column) => column >= 0,
    );
    const sizeColumn = names.findIndex((name) => SIZE_NAME.test(name));
    if (objectColumn === undefined || heading.some((cell) => NUMBER.test(cell))) continue;
    // Below a title it must be unmistakable, or an object called "page" would hide the accesses before it.
    const isSure = sizeColumn >= 0 || (names[objectColumn] === 'object' && delimiter !== ' ');
    if (!isSure && (index !== first || delimiter === ' ')) continue;
    return { delimiter, heading, rowsToSkip: index + 1, columnCount: heading.length, objectColumn, sizeColumn };
  }
  return undefined;
}

/** `id`, `id size` or `time id size`. */
function withoutHeading(rows: string[][], delimiter: string): Layout {
  const columnCount = rows.find((row) => row.length > 0)?.length ?? 1;
  const objectColumn = columnCount === 3 ? 1 : 0;
  return { delimiter, rowsToSkip: 0, columnCount, objectColumn, sizeColumn: columnCount > 1 ? objectColumn + 1 : -1 };
}

function firstRows(file: Buffer, delimiter: string): string[][] {
  const records: string[][] = parse(file.subarray(0, 65536), {
    ...csvOptions(delimiter),
    to: SAMPLED_ROWS,
    skip_records_with_error: true,
  });
  return records.map((record) => cellsOf(record, delimiter));
}

/** Throws, through `fail`, where reading on would be a guess. */
export function findLayout(file: Buffer, fail: (line: number, problem: string) => never): Layout {
  const samples = DELIMITERS.map((delimiter) => ({ delimiter, rows: firstRows(file, delimiter) }));

  // Names in a heading may have spaces, so those part columns only if nothing else does.
  const merit = ({ delimiter, columnCount }: Layout): number => (delimiter === ' ' ? 0 : columnCount);
  const headed = samples
    .flatMap(({ rows, delimiter }) => withHeading(rows, delimiter) ?? [])
    .sort((a, b) => merit(b) - merit(a))[0];
  if (headed) {
    const unclear = headed.sizeColumn < 0 && headed.heading?.find((cell) => /size|bytes|length/i.test(cell));
    if (unclear) {
      fail(
        headed.rowsToSkip,
        `if the column '${unclear}' holds sizes in bytes, name it 'size'; if not, rename or remove it`,
      );
    }
    return headed;
  }

  // Spaces part columns only before a number, since an id may have them too.
  const { rows, delimiter } =
    samples.find((sample) => {
      const row = sample.rows.find((cells) => cells.length > 0) ?? [];
      return row.length > 1 && (sample.delimiter !== ' ' || NUMBER.test(row[row.length - 1]));
    }) ?? samples[0];
  const layout = withoutHeading(rows, delimiter);
  const [first, ...rest] = rows.filter((row) => row.length > 0);
  const isNumeric = (row: string[]): boolean => NUMBER.test(row[row.length - 1]);
  if (layout.columnCount > 3 || (rest.length > 1 && !isNumeric(first) && rest.slice(1).every(isNumeric))) {
    fail(
      rows.indexOf(first) + 1,
      "no column is named 'object'. Start the file with the heading 'object,size', or with 'object' alone",
    );
  }
  return layout;
}
