import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';
import { SPAN, replay } from './write-combine-patterns.js';

const upload = async () =>
  (await testDevice()).createCommittedResource({ heapType: 'upload', size: SPAN, name: 'mesh' });

describe.skipIf(!hasSharedData)('the estimate, against measurements', () => {
  it('is within 2x on every pattern, and 1.2x at the median', async () => {
    const buffer = await upload();
    const errors = JSON.parse(readFileSync(sharedDataPath('write-combine.json'), 'utf8')).map((measured) => {
      const report = replay(buffer, measured);
      const ratio = report.estimatedNs / measured.accesses / measured.nsPerAccess;
      expect(report.stores + report.uncachedReads).toBe(measured.accesses);
      expect(Math.max(ratio, 1 / ratio), JSON.stringify(measured)).toBeLessThan(2);
      return Math.max(ratio, 1 / ratio);
    });
    expect(errors.sort((a, b) => a - b)[errors.length >> 1]).toBeLessThan(1.2);
  });
});

describe('a report', () => {
  it.each([
    [
      { pattern: 'records', width: 4, a: 12, b: 16 },
      /^Lines with gaps: 32768, the first at offset 12 of buffer 'mesh'.*padding/,
    ],
    [{ pattern: 'streams', width: 16, a: 16 }, /^Lines displaced.*at offset 0 of.*at most 8 streams/],
    [{ pattern: 'fenced', width: 16, a: 256 }, /^Fences: 1024, the first at offset 240/],
    [{ pattern: 'storesThenRead', width: 4, a: 1 }, /^Uncached reads: 2048, the first at offset 0/],
  ])('names the one fault of %j', async (pattern, advice) => {
    expect(replay(await upload(), pattern).advice).toEqual([expect.stringMatching(advice)]);
  });

  it('has no advice for whole lines, and calls the time an estimate for its profile', async () => {
    const report = replay(await upload(), { pattern: 'streams', width: 4, a: 8 });
    expect(report).toMatchObject({ fullLines: SPAN / 64, partialLines: 0, fences: 1, advice: [] });
    expect(report.summary).toContain(
      `An estimated ${Math.round(report.estimatedNs)} ns on the profile '${report.profile.name}'`,
    );
  });

  it("follows the user's profile", async () => {
    const buffer = await upload();
    expect(replay(buffer, { pattern: 'streams', width: 16, a: 32 }, { buffers: 32 }).partialLines).toBe(0);
    expect(replay(buffer, { pattern: 'streams', width: 16, a: 2 }, { buffers: 1 }).fullLines).toBe(0);
    expect(replay(buffer, { pattern: 'read', width: 4 }, { name: 'mine', readNs: 100 })).toMatchObject({
      estimatedNs: 204_800,
      profile: { name: 'mine' },
    });
  });

  it.each([null, 3, { buffers: 0 }, { buffers: 33 }, { readNs: -1 }, { storeNs: NaN }, { name: 1 }, { readNS: 1 }])(
    'refuses the profile %j, and maps nothing',
    async (profile) => {
      const buffer = await upload();
      expect(() => buffer.mapTraced(0, null, { profile })).toThrow(coded('E_INVALIDARG'));
      expect(buffer.residency.mapCount).toBe(0);
    },
  );
});
