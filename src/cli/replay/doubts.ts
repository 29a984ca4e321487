// Some layouts fit the first rows and still misread a trace. Each doubt watches all the rows for signs of that.
import { type Layout, NAME_THE_COLUMNS, describeColumn } from './columns.js';
import { namesOther, namesSize, objectRankOf } from './names.js';

export interface Doubt {
  see(cells: string[], size: number): void;
  /** At the end: why the columns are ambiguous, if they are. */
  verdict(): string | false;
}

/** Two columns with equally good names will do only if they tell the same objects apart. */
function doubtOfTwin(layout: Layout, twin: number): Doubt {
  const pairs = new Map<string, string>();
  let differs = false;
  return {
    see(cells) {
      const name = cells[layout.objectColumn];
      if (pairs.has(name)) differs ||= pairs.get(name) !== cells[twin];
      else if (!differs) pairs.set(name, cells[twin]);
    },
    verdict: () =>
      (differs || new Set(pairs.values()).size < pairs.size) &&
      `both ${describeColumn(layout, layout.objectColumn)} and ${describeColumn(layout, twin)} could be the object. ` +
        'Choose with --object-column',
  };
}

/** An `id` that never repeats, beside a column that does, may only number the rows. */
function doubtOfRowNumber(layout: Layout, others: number[]): Doubt {
  const columns = [layout.objectColumn, ...others];
  const seen = columns.map(() => new Set<string>());
  let rows = 0;
  return {
    see(cells) {
      if (seen[0].size < rows) return;
      rows++;
      columns.forEach((column, index) => seen[index].add(cells[column]));
    },
    verdict() {
      const rival =
        seen[0].size === rows && columns.find((_, index) => seen[index].size > 1 && seen[index].size < rows);
      return (
        typeof rival === 'number' &&
        `${describeColumn(layout, columns[0])} never repeats, so it may number the rows, and ` +
          `${describeColumn(layout, rival)} be the object. Choose with --object-column`
      );
    },
  };
}

function doubtOfSecondSize(layout: Layout, second: number): Doubt {
  let differs = false;
  return {
    see: (cells) => void (differs ||= cells[layout.sizeColumn] !== cells[second]),
    verdict: () =>
      differs &&
      `both ${describeColumn(layout, layout.sizeColumn)} and ${describeColumn(layout, second)} could be the size. ` +
        'Choose with --size-column',
  };
}

/** With no heading, a time may stand where the object or the size is expected. Only a time keeps on rising. */
function doubtOfTime(layout: Layout): Doubt {
  const sizeOfName = new Map<string, number>(),
    sizes = new Set<number>();
  let [lastId, lastSize, rows, rises] = [-Infinity, 0, 0, 0];
  let [idsRise, sizesRise, isResized] = [layout.columnCount === 2, true, false];
  return {
    see(cells, size) {
      const name = cells[layout.objectColumn];
      rows++;
      idsRise &&= Number(name) > lastId;
      sizesRise &&= size >= lastSize;
      if (idsRise) {
        lastId = Number(name);
        sizes.add(size);
      }
      if (!sizesRise) return;
      if (size > lastSize) rises++;
      isResized ||= (sizeOfName.get(name) ?? size) !== size;
      sizeOfName.set(name, (lastSize = size));
    },
    verdict() {
      const isIdTime = idsRise && sizes.size > 1 && sizes.size < rows;
      const column = isIdTime ? layout.objectColumn : layout.sizeColumn;
      return (
        (isIdTime || (sizesRise && isResized && rises > 2)) &&
        `there is no heading, and column ${column + 1} only ever rises, like a time rather than ` +
          `${isIdTime ? 'an object' : 'a size'}. ${NAME_THE_COLUMNS}`
      );
    },
  };
}

/** There is no doubt about a column that the user has chosen. */
export function doubtsOf(layout: Layout, hasChosenObject: boolean, hasChosenSize: boolean): Doubt[] {
  const { heading, objectColumn, sizeColumn } = layout;
  if (!heading) return sizeColumn >= 0 && !hasChosenObject && !hasChosenSize ? [doubtOfTime(layout)] : [];
  const others = [...heading.keys()].filter((column) => column !== objectColumn && column !== sizeColumn);
  const doubts = others
    .filter((column) => !hasChosenSize && namesSize(heading[column]))
    .map((column) => doubtOfSecondSize(layout, column));
  if (hasChosenObject) return doubts;
  const rank = objectRankOf(heading[objectColumn]);
  for (const column of others) if (objectRankOf(heading[column]) === rank) doubts.push(doubtOfTwin(layout, column));
  const rivals = others.filter((column) => !namesOther(heading[column]));
  if (rank > 0 && rivals.length) doubts.push(doubtOfRowNumber(layout, rivals));
  return doubts;
}
