// Notices that an open array has been deleted or replaced. Otherwise it would read as its fill value, or as a mixture
// of two arrays.
import { jsonText } from '../json.js';
import { type Found, type KeyStore, nameOf } from '../keys/store.js';
import type { Json } from './metadata.js';
import { type ZarrNode, readNode, versionOf } from './nodes.js';

/** What an array was when it was opened. Plain data. */
export interface Edition extends Pick<ZarrNode, 'key' | 'version' | 'servedAt'> {
  readonly layout: string;
  readonly folder: string | undefined;
}

const layoutOf = (document: Json): string =>
  jsonText({ ...document, attributes: undefined, dimension_names: undefined });

export function editionOf(store: KeyStore, { key, version, servedAt, document }: ZarrNode): Edition {
  return { key, version, servedAt, layout: layoutOf(document), folder: store.identity?.() };
}

export class EditionWatch {
  /** The metadata when it was last found to be the array's own. */
  #seen: Pick<ZarrNode, 'version' | 'servedAt'>;

  constructor(
    private readonly store: KeyStore,
    private readonly edition: Edition,
    private readonly isWriter: boolean,
  ) {
    this.#seen = edition;
  }

  /** Whether a chunk is known to be the array's with no further request. S3 dates a key by its upload. */
  vouchesFor({ modifiedAt = NaN }: Omit<Found, 'bytes'>): boolean {
    return this.store.place.kind === 's3' && modifiedAt < (this.#seen.servedAt ?? NaN);
  }

  async isCurrent(signal?: AbortSignal): Promise<boolean> {
    const { store, edition } = this;
    const head = store.identity && (await store.get(edition.key, { range: [0, 1] }));
    if (head && versionOf(head) === this.#seen.version) return true;
    const node = await readNode(store, edition.key, signal);
    if (!node || layoutOf(node.document) !== edition.layout) return false;
    // Only its folder tells an array with new attributes from a new array. A writer has a claim against saves, and must
    // not lose its writes to an attribute.
    const isSame = store.identity
      ? store.identity() === edition.folder
      : this.isWriter || node.version === edition.version;
    if (isSame) this.#seen = node;
    return isSame;
  }

  async check(signal?: AbortSignal): Promise<void> {
    if (!(await this.isCurrent(signal))) throw this.error();
  }

  error(): Error {
    return new Error(`${nameOf(this.store.place)} has been deleted or replaced since it was opened`);
  }
}
