// An object's name and description, as UTF-16: two lengths, then the two texts. Needs the lock.
import { allocateBlock } from './arena';
import { scratchText, setResult } from './thread';
import { Record } from './record';
import { Result } from '../base/abi';

/** Makes a label of the text in the scratch area. Returns 0 if the arena is full. */
export function makeLabel(nameLength: u32, detailLength: u32): usize {
  const bytes = (<usize>(nameLength + detailLength)) << 1;
  const label = allocateBlock(4 + bytes);
  if (!label) return 0;
  store<u16>(label, nameLength);
  store<u16>(label, detailLength, 2);
  memory.copy(label + 4, scratchText(), bytes);
  return label;
}

/** Puts the texts in the scratch area, and their lengths in its results. */
export function showLabel(object: Record): void {
  const label = object.label;
  const nameLength: u32 = label ? load<u16>(label) : 0;
  const detailLength: u32 = label ? load<u16>(label, 2) : 0;
  setResult(Result.NameLength, nameLength);
  setResult(Result.DetailLength, detailLength);
  memory.copy(scratchText(), label + 4, (<usize>(nameLength + detailLength)) << 1);
}
