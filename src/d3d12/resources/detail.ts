// A resource's description as text for its label, where every thread can find it: a character for each number, then the
// format's name. JSON took half the time of creating a texture.
import { Trait } from '../../memory/heap-types.js';
import { DIMENSIONS, LAYOUTS, type ResolvedResourceDesc, resolveDesc } from '../texture/desc.js';
import type { Format } from '../texture/format-table.js';
import { SMALL_TILE_BYTES } from '../texture/tile-shape.js';

/** A buffer's width is left to its size. A plain buffer, which in a pool is tight, needs no text at all. */
export function detailOf(desc: ResolvedResourceDesc, isPooled = false): string {
  const isBuffer = desc.dimension === 'buffer';
  if (isBuffer && desc.useTightAlignment === isPooled && !desc.allowRenderTarget && !desc.allowUnorderedAccess)
    return '';
  const numbers = String.fromCharCode(
    DIMENSIONS.indexOf(desc.dimension),
    LAYOUTS.indexOf(desc.layout),
    isBuffer ? 0 : desc.width,
    desc.height,
    desc.depthOrArraySize,
    desc.mipLevels,
    desc.sampleCount,
    desc.alignment / SMALL_TILE_BYTES,
    +desc.allowRenderTarget,
    +desc.allowDepthStencil,
    +desc.allowUnorderedAccess,
    +desc.allowSimultaneousAccess,
    +desc.useTightAlignment,
  );
  return numbers + desc.format;
}

/** The reverse of `detailOf`, for a resource of this size and these traits. */
export function descOf(detail: string, size: number, traits: number): ResolvedResourceDesc {
  if (!detail) return resolveDesc({ size, useTightAlignment: !!(traits & Trait.Pooled) });
  let position = 0;
  const next = (): number => detail.charCodeAt(position++);
  return resolveDesc({
    dimension: DIMENSIONS[next()],
    layout: LAYOUTS[next()],
    width: next() || size,
    height: next(),
    depthOrArraySize: next(),
    mipLevels: next(),
    sampleCount: next(),
    alignment: next() * SMALL_TILE_BYTES,
    allowRenderTarget: !!next(),
    allowDepthStencil: !!next(),
    allowUnorderedAccess: !!next(),
    allowSimultaneousAccess: !!next(),
    useTightAlignment: !!next(),
    format: detail.slice(position) as Format,
  });
}
