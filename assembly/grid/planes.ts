// Copies and fills of three axes at a time. They keep no state, and work in whichever memory they are given.
import { copyRows } from '../base/copy/rows';
import { Reading } from './abi';
import { convertRow } from './convert';

/** Rows of one cell are what edges and slices across the last axis are made of. */
@inline
function copyCells<T>(target: usize, targetPitch: usize, source: usize, sourcePitch: usize, rows: u32): void {
  for (; rows; rows--, target += targetPitch, source += sourcePitch) store<T>(target, load<T>(source));
}

export function copyPlanes(
  target: usize,
  targetSlice: usize,
  targetPitch: usize,
  source: usize,
  sourceSlice: usize,
  sourcePitch: usize,
  planes: u32,
  rows: u32,
  cells: usize,
  size: usize,
  sourceSize: usize,
  reading: Reading,
): void {
  const rowBytes = cells * size;
  for (; planes; planes--, target += targetSlice, source += sourceSlice) {
    if (reading != Reading.Same) {
      for (let row: usize = 0; row < rows; row++)
        convertRow(target + row * targetPitch, size, source + row * sourcePitch, sourceSize, reading, cells);
    } else if (rowBytes == 4) copyCells<u32>(target, targetPitch, source, sourcePitch, rows);
    else if (rowBytes == 8) copyCells<u64>(target, targetPitch, source, sourcePitch, rows);
    else copyRows(target, targetPitch, source, sourcePitch, rowBytes, rows);
  }
}

/** `pattern` is the cell, repeated to make eight bytes. */
@inline
function fillRow(target: usize, bytes: usize, pattern: u64): void {
  for (; bytes >= 8; bytes -= 8, target += 8) store<u64>(target, pattern);
  if (bytes & 4) store<u32>(target, u32(pattern));
  if (bytes & 2) store<u16>(target + (bytes & 4), u16(pattern));
  if (bytes & 1) store<u8>(target + (bytes & 6), u8(pattern));
}

export function fillPlanes(
  target: usize,
  slice: usize,
  pitch: usize,
  planes: u32,
  rows: u32,
  rowBytes: usize,
  low: u32,
  high: u32,
): void {
  const pattern = (u64(high) << 32) | u64(low);
  for (; planes; planes--, target += slice) {
    for (let row: u32 = 0; row < rows; row++) fillRow(target + usize(row) * pitch, rowBytes, pattern);
  }
}
