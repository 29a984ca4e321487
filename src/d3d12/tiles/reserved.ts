import { Role } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { created, stageLabel } from '../../memory/device-object.js';
import { type PlacedResourceDesc, kindOf } from '../resources/create.js';
import { detailOf } from '../resources/detail.js';
import { Resource } from '../resources/resource.js';
import { checkDescKeys } from '../texture/desc.js';
import { storageSizeOf } from '../texture/storage.js';
import { resolveReservedDesc } from '../texture/tiling.js';

export function createReservedResource(connection: Connection, options: PlacedResourceDesc): Resource {
  const { name = '' } = checkDescKeys(options);
  const desc = resolveReservedDesc(options);
  const size = storageSizeOf(desc);
  const detail = detailOf(desc);
  stageLabel(connection, name, detail);
  const result = connection.core.createReserved(kindOf(desc), size, name.length, detail.length);
  return new Resource(created(connection, result, name, 'createReservedResource'), Role.Reserved, size, 0, desc);
}
