import type { StoreOptions } from 'resheap';
import { checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { reporting } from './errors.js';
import { storeAt } from './keys/open.js';
import { LOCATION_OPTIONS, type LocationOptions, placeOf } from './keys/place.js';
import { nameOf } from './keys/store.js';
import { ownFolder } from './page-store.js';
import { engineUrl } from './parts.js';

/**
 * For `createDevice({ store })`: keeps evicted pages under an `s3://` prefix, in a folder of the device's own that its
 * `close` removes. It first tries a write, so that a wrong bucket or key fails here.
 */
export async function s3Store(location: string | URL, options: LocationOptions = {}): Promise<StoreOptions> {
  const pages = placeOf(location, checkOptions('options', options, LOCATION_OPTIONS));
  if (pages.kind !== 's3') throw invalidArgument('s3Store takes a location such as s3://bucket/prefix.');
  await reporting(`s3Store cannot use ${nameOf(pages)}`, undefined, async () => {
    const trial = storeAt(ownFolder(pages));
    await trial.put('trial', new Uint8Array(1));
    await trial.clear();
  });
  return { type: 'module', url: await engineUrl(), options: { pages } };
}
