// Where map counts are kept. A committed buffer counts in its own gate. A texture has a gate for each subresource in
// its data block, and a placed buffer uses its own; each of those maps also pins the map gate of the memory behind it.
import { Kind, Role } from '../base/abi';
import { countOf, retag, unpin } from './gate';
import { Record } from './record';

/** The data block of a mappable texture: the number of gates, then the gates. */
export function partGatesBytes(count: u32): usize {
  return count ? (<usize>(count + 1)) << 3 : 0;
}

/** The tag keeps a late map of an earlier texture, whose block this was, from landing here. */
export function initPartGates(texture: Record, count: u32): void {
  store<u32>(texture.data, count);
  const tag = (<u64>(texture.generation * 0x9e3779b1 + texture.index)) << 32;
  for (let part: u32 = 0; part < count; part++) store<u64>(partGate(texture, part), tag);
}

@inline
export function partGate(resource: Record, subresource: u32): usize {
  return resource.kind == <u8>Kind.Texture ? resource.data + ((<usize>(subresource + 1)) << 3) : resource.maps;
}

@inline
export function isMappedByPart(resource: Record): bool {
  return resource.role == <u8>Role.Placed || resource.kind == <u8>Kind.Texture;
}

function partCount(resource: Record): u32 {
  if (resource.role == <u8>Role.Reserved || !isMappedByPart(resource)) return 0;
  if (resource.kind != <u8>Kind.Texture) return 1;
  return resource.data ? load<u32>(resource.data) : 0;
}

export function mapCountOf(object: Record): u32 {
  return object.role == <u8>Role.Placed ? sumOfParts(object) : countOf(object.maps);
}

function sumOfParts(resource: Record): u32 {
  let sum: u32 = 0;
  for (let part = partCount(resource); part-- > 0;) sum += countOf(partGate(resource, part));
  return sum;
}

/** Needs the lock, and the handle to be dead already. Doing it twice does no harm. */
@inline
export function endPartMaps(resource: Record): void {
  if (!isMappedByPart(resource)) return;
  for (let part = partCount(resource); part-- > 0;) {
    const count = retag(partGate(resource, part), false);
    if (count) unpin(resource.memory.maps, count);
  }
}
