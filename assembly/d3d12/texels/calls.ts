// The core's part in WriteToSubresource and ReadFromSubresource.
import { markDirty } from '../../tables/page-table';
import { Member } from '../../tables/request';
import { scratch } from '../../tables/thread';
import { copyBox } from './box';
import { Surface } from './surface';

/**
 * Copies a box between the two surfaces at the start of the scratch area, the target first. `writtenMember` is 0, or
 * the granted transfer whose bytes hold the target: it asked only to read, so that the bytes around the box are kept.
 */
export function copyTexels(writtenMember: usize, rowBytes: u32, height: u32, depth: u32): void {
  const member = changetype<Member>(writtenMember);
  if (writtenMember) markDirty(member.memory, member.begin, member.end);
  copyBox(
    changetype<Surface>(scratch()),
    changetype<Surface>(scratch() + offsetof<Surface>()),
    rowBytes,
    height,
    depth,
  );
}
