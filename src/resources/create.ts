import { Create, Goal, Kind, Role } from '../../assembly/abi.js';
import type { Connection } from '../core/connection.js';
import { checkBoolean, checkObject } from '../errors/checks.js';
import { created, stageLabel } from '../objects/device-object.js';
import type { Pageable } from '../residency/pageable.js';
import { perform } from '../residency/requests.js';
import { type ResourceDesc, resolveDesc } from '../texture/desc.js';
import { type HeapType, isNonLocal, traitsOf } from './heap-types.js';
import { Resource } from './resource.js';

export type CommittedResourceDesc = ResourceDesc & {
  heapType: HeapType;
  /** For errors and reports. */
  name?: string;
  /** False starts its residency count at 0, so that it takes no memory until it is used. */
  resident?: boolean;
};

/** For an object that is to be born resident, when the core had no room at hand. If that fails, it is destroyed. */
function pageInNewborn(object: Pageable, call: string): void {
  try {
    perform(object.connection, Goal.Resident, [object], call);
  } catch (error) {
    object.destroy();
    throw error;
  }
}

export function createCommittedResource(connection: Connection, options: CommittedResourceDesc): Resource {
  const call = 'createCommittedResource';
  const { adapter } = connection.settings;
  const { heapType, name = '', resident = true } = checkObject('The description', options);
  const traits = traitsOf(adapter, heapType);
  const desc = resolveDesc(options);
  const flags = (checkBoolean('resident', resident) ? Create.Resident : 0) | (isNonLocal(adapter, traits) ? Create.NonLocal : 0);
  stageLabel(connection, name);
  const result = connection.core.createPageable(Kind.Buffer, desc.width, flags, traits, 0, name.length, 0);
  const resource = new Resource(created(connection, result, name, call), Role.Pageable, desc.width, traits, desc);
  if (resident && !connection.results[1]) pageInNewborn(resource, call);
  return resource;
}
