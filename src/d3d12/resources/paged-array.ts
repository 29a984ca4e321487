import { Role } from '../../../assembly/base/abi.js';
import { ChunkedArray } from '../../memory/arrays/chunked-array.js';
import type { Identity } from '../../memory/device-object.js';
import type { TypedArray } from '../../base/typed-arrays.js';
import { resolveDesc } from '../texture/desc.js';
import { Resource } from './resource.js';

/**
 * Elements of one type, any number of them, in chunks that are ordinary resources. Lengths and positions are in
 * elements.
 */
export class PagedArray<T extends TypedArray = TypedArray> extends ChunkedArray<T> {
  /** The resource that holds elements from `index * chunkLength` on, to `acquire` or `prefetch`. The array owns it. */
  override chunk(index: number): Resource {
    return super.chunk(index) as Resource;
  }

  /** @internal */
  protected override wrapChunk(identity: Identity, size: number): Resource {
    return new Resource(identity, Role.Pageable, size, this.traits, resolveDesc({ size }));
  }
}
