import { BULK_MIN_BYTES, copyBytes, copyLine, copyShort } from './bytes';

/** Copies `rows` rows of `rowBytes` each, and leaves the padding between them alone. The two sides must not overlap. */
export function copyRows(
  target: usize,
  targetPitch: usize,
  source: usize,
  sourcePitch: usize,
  rowBytes: usize,
  rows: u32,
): void {
  if (targetPitch == rowBytes && sourcePitch == rowBytes) {
    copyBytes(target, source, rowBytes * rows);
  } else if (rowBytes == 64) {
    for (; rows; rows--, target += targetPitch, source += sourcePitch) copyLine(target, source);
  } else if (rowBytes < 64) {
    for (; rows; rows--, target += targetPitch, source += sourcePitch) copyShort(target, source, rowBytes);
  } else if (rowBytes < BULK_MIN_BYTES) {
    const last = rowBytes - 64;
    for (; rows; rows--, target += targetPitch, source += sourcePitch) {
      for (let done: usize = 0; done < last; done += 64) copyLine(target + done, source + done);
      copyLine(target + last, source + last);
    }
  } else {
    for (; rows; rows--, target += targetPitch, source += sourcePitch) memory.copy(target, source, rowBytes);
  }
}
