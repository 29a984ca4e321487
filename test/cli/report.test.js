import { Buffer } from 'node:buffer';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { KiB, MiB } from 'resheap';
import { afterAll, describe, expect, it } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), 'resheap-report-'));
afterAll(() => rmSync(cwd, { recursive: true }));

const run = (...args) => spawnSync(process.execPath, [CLI, 'report', ...args], { cwd, encoding: 'utf8' });

function report(dump, ...args) {
  writeFileSync(
    join(cwd, 'dump.json'),
    typeof dump === 'string' || Buffer.isBuffer(dump) ? dump : JSON.stringify(dump),
  );
  return run('dump.json', ...args);
}

function pageOf(dump) {
  expect(report(dump)).toMatchObject({ status: 0, stderr: '' });
  return readFileSync(join(cwd, 'dump.html'), 'utf8');
}

function expectRefusal({ status, stdout, stderr }, pattern) {
  expect({ status, stdout, lines: stderr.trim().split('\n').length }).toEqual({ status: 1, stdout: '', lines: 1 });
  expect(stderr).toMatch(pattern);
}

/** A heap whose free bytes are a quarter before its one buffer and three quarters after, and an evicted buffer. */
async function dumpNamed(name) {
  const device = await testDevice();
  device.createPlacedResource(device.createHeap({ heapType: 'host', size: 320 * KiB, name }), 64 * KiB, {
    size: 64 * KiB,
    name,
  });
  hostBuffer(device, MiB, { name });
  return device.dump();
}

describe('resheap report', () => {
  it.skipIf(!hasSharedData)("adds up the sample's blocks to its totals", () => {
    const { stdout } = run(sharedDataPath('dumps/gpumemdump-sample.json'), '-o', 'sample.html');
    expect(stdout).toBe(
      '132 allocations using 73,401,500 of 201,392,128 bytes in 69 blocks, with 11 free ranges.\nWrote sample.html\n',
    );
  });

  it('shows maps, residency, fragmentation and the largest allocations first', async () => {
    const page = pageOf(await dumpNamed('mesh'));
    expect(page).toMatch(/<rect class="buffer" x="200.0"[^>]*width="199.2"[^>]*><title>mesh, BUFFER, 64 KiB at 65536</);
    expect(page).toContain('25% fragmented');
    expect(page).toMatch(/<h2>Residency.*made resident.*320 KiB.*stored nowhere.*1 MiB.*<h2>Allocations/s);
    expect(page).toMatch(/<h2>Allocations.*>empty<.*1,048,576.*>resident<.*65,536.*<h2>Heaps by/s);
  });

  it('keeps names as text, and loads nothing', async () => {
    const page = pageOf(await dumpNamed('</title><script>"x"</script>'));
    expect(page).toContain('&#60;script&#62;&#34;x&#34;');
    expect(page).not.toMatch(/<script>"|src=|href=|url\(/);
  });

  it('reads UTF-8 and UTF-16, with a BOM or without', async () => {
    const text = JSON.stringify(await dumpNamed('größe 図'));
    const expected = pageOf(text);
    expect(expected).toContain('größe 図');
    const marked = `\ufeff${text}`;
    const files = [
      marked,
      gzipSync(text),
      Buffer.from(`${marked}\0`, 'utf16le'),
      Buffer.from(text, 'utf16le'),
      Buffer.from(marked, 'utf16le').swap16(),
    ];
    for (const file of files) expect(pageOf(file)).toBe(expected);
  });

  it('stays small for a heap of many allocations', async () => {
    const device = await testDevice();
    const pool = device.createPool({ heapType: 'host', heapSize: 8 * MiB });
    for (let count = 0; count < 30_000; count++) pool.allocate(100);
    const page = pageOf(device.dump());
    expect(page).toContain('30,000 allocations');
    expect(page.length).toBeLessThan(100_000 + 30_000 * 25);
  });

  it('draws a merged range in layers, by what is in memory', async () => {
    const dump = await dumpNamed('');
    dump.DefaultPools.CUSTOM = {
      DedicatedAllocations: Array.from({ length: 4000 }, (_, index) => ({
        Type: 'BUFFER',
        Size: 64 * KiB,
        CustomData: index % 4 ? 'cached' : 'stored',
      })),
    };
    const area = { buffer: 0, 'buffer away': 0 };
    for (const [, style, width, height] of pageOf(dump).matchAll(
      /<rect class="(.*?)".*? width="(.*?)" height="(.*?)"/g,
    ))
      area[style] += (width * height) / 100_000;
    expect(area).toEqual({ buffer: expect.closeTo(0.75, 1), 'buffer away': expect.closeTo(0.25, 1) });
  });

  it('shows padding, and still opens a dump of version 0.1.0, which has none', async () => {
    const device = await testDevice();
    hostBuffer(device, 100, { name: 'small' });
    expect(pageOf(device.dump())).toMatch(/63.9 KiB<\/b>padding.*>small<.*>65,436<.*>65,536</s);
    const Stats = { BlockCount: 1, BlockBytes: 100, AllocationCount: 1, AllocationBytes: 100, UnusedRangeCount: 0 };
    const stored = {
      General: { API: 'Direct3D 12', GPU: 'resheap (uma)' },
      Total: Stats,
      MemoryInfo: { L0: { Budget: { BudgetBytes: MiB, UsageBytes: 64 * KiB }, Stats } },
      DefaultPools: { CUSTOM: { DedicatedAllocations: [{ Type: 'BUFFER', Size: 100, CustomData: 'resident' }] } },
      CustomPools: { UPLOAD: [{ PreferredBlockSize: MiB }] },
    };
    expect(report(stored).stdout).toBe(
      '1 allocation using 100 of 100 bytes in 1 block, with 0 free ranges.\nWrote dump.html\n',
    );
  });

  it.skipIf(!hasSharedData).each([
    ['vma2-2019', '4 allocations using 8,062,124 of 67,108,864 bytes in 2 blocks, with 3 free ranges.'],
    ['vma2-2021', '4 allocations using 8,062,124 of 67,108,864 bytes in 2 blocks, with 3 free ranges.'],
    ['vma-virtual-block', '3 allocations using 6,000 of 1,048,576 bytes in 1 block, with 1 free range.'],
  ])('draws %s', (name, summary) => {
    expect(run(sharedDataPath(`dumps/${name}.json`)).stdout).toBe(`${summary}\nWrote ${name}.html\n`);
    expect(readFileSync(join(cwd, `${name}.html`), 'utf8')).toContain('<rect class="free"');
  });

  it("reads VulkanMemoryAllocator 2's pools, dedicated allocations and names, and a block on its own", () => {
    const Suballocations = [
      { Offset: 0, Type: 'BUFFER', Size: 256, UserData: 'teapot' },
      { Offset: 256, Type: 'FREE', Size: 768 },
    ];
    const block = { TotalBytes: 1024, UnusedBytes: 768, Allocations: 1, UnusedRanges: 1, Suballocations };
    const Total = { Blocks: 2, Allocations: 2, UnusedRanges: 1, UsedBytes: 4352, UnusedBytes: 768 };
    const page = pageOf({
      Total,
      'Heap 0': { Size: 4 * MiB, Budget: { Usage: MiB, Budget: 2 * MiB }, Stats: Total },
      DedicatedAllocations: { 'Type 3': [{ Type: 'IMAGE_OPTIMAL', Size: 4096, UserData: 'shadow' }] },
      Pools: { 1: { Name: 'meshes', Blocks: { 0: block } } },
    });
    expect(page).toMatch(/1 MiB \(50%\).*>shadow<.*Type 3, dedicated.*>teapot<.*Pool meshes, heap 0/s);
    expect(page).not.toContain('adds up to');
    expect(report(block).stdout).toMatch(/^1 allocation using 256 of 1,024 bytes/);
  });

  it('says when a dump has only totals, or totals that are wrong', async () => {
    const { General, Total, MemoryInfo, DefaultPools } = await dumpNamed('');
    expect(report({ General, Total, MemoryInfo }).stdout).toMatch(/^2 allocations.*totals only/s);
    expect(report({ General, Total: { ...Total, BlockCount: 9 }, MemoryInfo, DefaultPools }).stdout).toMatch(
      /BlockCount of 9, but .* 2/,
    );
  });

  it('refuses what is no dump in one line, naming the field', async () => {
    const dump = await dumpNamed('');
    expectRefusal(report(dump, '-o', 'dump.json'), /would replace/);
    for (const text of ['', 'object,size\n1,2', 'null', '[]']) expectRefusal(report(text), /not a memory dump/);
    dump.DefaultPools.CUSTOM.DedicatedAllocations[0].Size = '1';
    expectRefusal(report(dump), /DefaultPools.CUSTOM.DedicatedAllocations.0.Size must be a whole number/);
    expectRefusal(run('missing.json'), /missing.json/);
    truncateSync(join(cwd, 'dump.json'), 257 * MiB);
    expectRefusal(run('dump.json'), /limit is 256 MiB/);
  });
});
