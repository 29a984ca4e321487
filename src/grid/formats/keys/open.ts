import { files } from '#files';
import { handleStore } from './handles.js';
import { s3KeyStore } from './s3.js';
import type { KeyStore, Place } from './store.js';
import { httpStore } from './web.js';

/** It holds nothing open, so it needs no closing. */
export function storeAt(place: Place): KeyStore {
  if (place.kind === 'folder') return files.folderStore(place);
  if (place.kind === 'handle') return handleStore(place);
  return place.kind === 's3' ? s3KeyStore(place) : httpStore(place);
}
