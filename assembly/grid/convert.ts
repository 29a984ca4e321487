import { Reading } from './abi';

function convertCells<T>(target: usize, size: usize, source: usize, cells: usize): void {
  for (; cells; cells--, target += size, source += sizeof<T>()) {
    if (size == 4) store<f32>(target, f32(load<T>(source)));
    else store<f64>(target, f64(load<T>(source)));
  }
}

/** Rounds each cell of a row once, to a float of `size` bytes. */
export function convertRow(
  target: usize,
  size: usize,
  source: usize,
  sourceSize: usize,
  reading: Reading,
  cells: usize,
): void {
  if (reading == Reading.Float) {
    if (sourceSize == 4) convertCells<f32>(target, size, source, cells);
    else convertCells<f64>(target, size, source, cells);
  } else if (reading == Reading.Signed) {
    if (sourceSize == 1) convertCells<i8>(target, size, source, cells);
    else if (sourceSize == 2) convertCells<i16>(target, size, source, cells);
    else if (sourceSize == 4) convertCells<i32>(target, size, source, cells);
    else convertCells<i64>(target, size, source, cells);
  } else if (sourceSize == 1) convertCells<u8>(target, size, source, cells);
  else if (sourceSize == 2) convertCells<u16>(target, size, source, cells);
  else if (sourceSize == 4) convertCells<u32>(target, size, source, cells);
  else convertCells<u64>(target, size, source, cells);
}
