import { readFileSync } from 'node:fs';
import { getCopyableFootprints, getFormatInfo, getResourceTiling } from 'resheap';
import { describe, expect, it } from 'vitest';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';

const read = (name) => readFileSync(sharedDataPath(`footprints/${name}`), 'utf8');

describe.skipIf(!hasSharedData)("against Microsoft's DirectX-Headers", () => {
  it('describes all 119 formats alike', () => {
    const formats = JSON.parse(read('formats.json'));
    expect(formats).toHaveLength(119);
    for (const {
      name,
      value,
      kind,
      family,
      blockWidth,
      blockHeight,
      widthAlignment,
      heightAlignment,
      planes,
    } of formats) {
      expect(getFormatInfo(name)).toEqual({
        name,
        value,
        kind,
        family,
        blockWidth,
        blockHeight,
        widthAlignment,
        heightAlignment,
        planes: planes.map(({ copyFormat, bitsPerBlock, subsampleX, subsampleY }) => ({
          copyFormat,
          bytesPerBlock: bitsPerBlock / 8,
          subsampleX,
          subsampleY,
        })),
      });
    }
  });

  it('lays out all 1,200 footprint cases alike [TEX-2, TEX-3, TEX-4, TEX-5]', () => {
    const cases = read('footprints.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(cases).toHaveLength(1200);
    for (const { id, in: desc, out } of cases) {
      const { totalBytes, subresources } = getCopyableFootprints(
        desc,
        desc.firstSubresource,
        desc.numSubresources,
        desc.baseOffset,
      );
      const rows = subresources.map(({ offset, format, width, height, depth, rowPitch, numRows, rowSizeInBytes }) => [
        offset,
        getFormatInfo(format).value,
        width,
        height,
        depth,
        rowPitch,
        numRows,
        rowSizeInBytes,
      ]);
      expect([totalBytes, rows], `case ${id}`).toEqual([out.totalBytes, out.subresources]);
    }
  });

  it('gives all 430 tile shapes alike [TILE-3]', () => {
    const cases = JSON.parse(read('tile-shapes.json')).flatMap(({ format, texture2d, texture3d }) => [
      ...Object.entries(texture2d).map(([samples, shape]) => [
        { format, dimension: 'texture2d', sampleCount: Number(samples) },
        shape,
      ]),
      ...(texture3d ? [[{ format, dimension: 'texture3d' }, texture3d]] : []),
    ]);
    expect(cases).toHaveLength(430);
    for (const [desc, [width, height, depth]] of cases) {
      expect(getResourceTiling({ ...desc, width: 64, height: 64 }).tileShape, JSON.stringify(desc)).toEqual({
        width,
        height,
        depth,
      });
    }
  });
});
