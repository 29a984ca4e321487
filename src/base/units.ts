import { PAGE_BYTES } from '../../assembly/base/abi.js';

/** 65,536 bytes: the unit of paging, of budgets, of tiles and of a store's offsets. */
export const PAGE_SIZE: number = PAGE_BYTES;
/** 1,024 bytes. */
export const KiB = 1024;
/** 1,048,576 bytes. */
export const MiB = 1048576;
/** 1,073,741,824 bytes. */
export const GiB = 1073741824;

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** Writes a size for a message, such as `1.5 MiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.max(0, Math.floor(Math.log2(bytes) / 10)));
  return `${Number((bytes / KiB ** power).toFixed(2))} ${UNITS[power]}`;
}
