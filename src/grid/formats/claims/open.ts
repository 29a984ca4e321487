import { files } from '#files';
import { storeAt } from '../keys/open.js';
import { type Place, nameOf, within } from '../keys/store.js';
import type { Claims } from './claims.js';
import { CLAIMS_FOLDER, heartbeatClaims } from './heartbeat.js';

/** Anywhere but on a local disk, the place must be a Zarr array. */
export const claimsAt = (place: Place): Claims =>
  place.kind === 'folder' ? files.claims!(nameOf(place)) : heartbeatClaims(storeAt(within(place, CLAIMS_FOLDER)));
