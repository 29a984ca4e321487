// What the names in a heading mean.

/** In order of preference. */
const OBJECT_NAMES = [
  /^obj(ect)?(id|name)?$/,
  /^(resource|block|page|chunk)(id|name)?$/,
  /^(id|key|handle)$/,
  /^name$/,
];
const SIZE_NAME = /^(obj(ect)?)?(size|bytes|size(in)?(b|bytes))$/;
const OTHER_NAME = /^(t|ts|v?time(stamp)?|date|clock|frame|step|seq|index|row|thread|[pt]id|op|type|access|count)$/;

export const plainName = (cell: string): string => cell.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** 0 for the surest name of the object column, and Infinity for none. */
export function objectRankOf(cell: string): number {
  const rank = OBJECT_NAMES.findIndex((pattern) => pattern.test(plainName(cell)));
  return rank < 0 ? Infinity : rank;
}

export const namesSize = (cell: string): boolean => SIZE_NAME.test(plainName(cell));
/** Such as a time or a thread. */
export const namesOther = (cell: string): boolean => OTHER_NAME.test(plainName(cell));
export const isKnownName = (cell: string): boolean =>
  objectRankOf(cell) < Infinity || namesSize(cell) || namesOther(cell);
