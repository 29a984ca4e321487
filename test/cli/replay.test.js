import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'resheap-replay-'));
afterAll(() => rmSync(folder, { recursive: true }));

function save(contents, name = 'trace.csv') {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

const replay = (...args) => spawnSync(process.execPath, [CLI, 'replay', ...args], { encoding: 'utf8' });

function figures(...args) {
  const { stdout, stderr } = replay(...args, '--json');
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

function expectRefusal({ status, stdout, stderr }, pattern) {
  expect({ status, stdout, lines: stderr.trim().split('\n').length }).toEqual({ status: 1, stdout: '', lines: 1 });
  expect(stderr).toMatch(pattern);
}

/** Three passes over three objects of 64 KiB. */
const ACCESSES = [0, 1, 2, 0, 1, 2, 0, 1, 2];
const rows = (row, end = '\n') => ACCESSES.map(row).join(end) + end;
const PLAIN = `object,size\n${rows((id) => `tile ${id},65536`)}`;

describe('resheap replay', () => {
  it('prints what each budget pages in, beside LRU and the optimum', () => {
    const { stdout } = replay(save(PLAIN), '--budget', '128KiB,100%');
    expect(stdout).toContain('9 accesses to 3 objects, which take 192 KiB.');
    expect(stdout).toContain('Objects are read from column 1 ("object"), and sizes from column 2 ("size").');
    expect(stdout).toMatch(/128 KiB +66\.7% +\d+ KiB +576 KiB +384 KiB/);
    expect(stdout).toMatch(/192 KiB +100% +192 KiB +192 KiB +192 KiB +1\.00x +1\.00x/);
  });

  it('reads budgets with units, as bytes and as percentages', () => {
    const { budgets } = figures(save(PLAIN), '-b', '256MiB,1gb,64 mib,4096,1.5KiB', '-b', '8.2MB,4.35GB,50%,0');
    expect(budgets.map(({ budget }) => budget)).toEqual([2 ** 28, 1e9, 2 ** 26, 4096, 1536, 8.2e6, 4.35e9, 98304, 0]);
    expect(budgets.at(-1)).toEqual({ budget: 0, pagedIn: 589824, lru: 589824, optimum: 589824 });
  });

  it.each([
    ['a byte order mark and CRLF', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
    ['CR alone', PLAIN.replaceAll('\n', '\r')],
    ['UTF-16 with tabs', Buffer.from(`\ufeff${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
    ['semicolons, with dots for thousands', `sep=;\nObject;Size\n${rows((id) => `a,${id};65.536`)}`],
    ['quotes, with commas for thousands', `"object","size"\n${rows((id) => `"a, ${id}","65,536"`)}`],
    ['a title, empty rows and a total', `My trace,\n,\n${PLAIN},\nTotal,589824\n`],
    ['other columns in another order', `Size (bytes), thread, Object ID,\n${rows((id) => `65536.00, 7, ${id},`)}`],
    ['units and exponents', `object,size\n${rows((id) => `${id},${id ? '64 KiB' : '6.5536E+04'}`)}`],
    ['no heading', rows((id) => `${id},65536`)],
    ['time, id and size', rows((id, time) => `${time}  ${id} 65536`)],
    ['gzip', gzipSync(PLAIN)],
    ['a heading in a comment', `# made by hand\n# object,size,time\n${rows((id, time) => `${id},65536,${time}`)}`],
    ["libCacheSim's heading", `# time, object, size, next_access_vtime\n${rows((id) => `0, ${id}, 65536, -1`)}`],
    ["NumPy's defaults", `# size,object\n${rows((id) => `6.553600000000000000e+04 ${id}.000000000000000000e+00`)}`],
    [
      'a comment with spaces for a heading',
      `# time object\n${rows((id, time) => `${time} ${id}`)}`,
      '--object-size',
      '64KiB',
    ],
    ['a column called #', `#,size,object\n${rows((id, time) => `${time},65536,${id}`)}`],
    ['a comment that is prose', `# page trace\n# from Monday, as recorded\n${rows((id) => `${id} 65536`)}`],
    ['two columns that tell the same objects apart', `id,key,size\n${rows((id) => `${id},k${id},65536`)}`],
    ['names that many objects share', `id,name,size\n${rows((id) => `${id},tile,65536`)}`],
    [
      'the object chosen by name',
      `id,key,size\n${rows((id, time) => `${time},${id},65536`)}`,
      '--object-column',
      'key',
    ],
    [
      'unknown names chosen',
      `Title\nlen,LBA\n${rows((id) => `65536,${id}`)}`,
      '--object-column=lba',
      '--size-column=len',
    ],
    [
      'unknown names, and numbers',
      `len,op,lba\n${rows((id) => `65536,r,b${id}`)}`,
      '--object-column=3',
      '--size-column=1',
    ],
    ['no heading, and numbers', rows((id, time) => `${time},r,65536,${id}`), '--object-column=4', '--size-column=3'],
    ['sizes set aside', `object,size\n${rows((id) => `${id},1`)}`, '--size-column=none', '--object-size=64KiB'],
    ['one id a line', `*\n${rows(String, '\r\n\r\n')}`, '--object-size', '64KiB'],
  ])('gives the same result with %s', (_, contents, ...options) => {
    expect(figures(save(contents), '-b', '128KiB', ...options)).toMatchObject({
      unit: 'bytes',
      accesses: 9,
      objects: 3,
      footprint: 196608,
      budgets: [{ lru: 589824, optimum: 393216 }],
    });
  });

  it.each([
    ['object,size\r\na,1\r\n\r\nb,-5\r\n', /line 4: the size .* not "-5"/],
    ['object,size\na,1.5\n', /line 2: .*"1.5"/],
    ['object;size\na;1,024\n', /line 2: .*"1,024"/],
    ['object,size\na,1.05E+06\n', /line 2: .*"1.05E\+06"/],
    ['object,size\na,1\nb\n', /line 3: the size of "b" is missing/],
    ['object,size\na,65,536\n', /line 2: found 3 values/],
    ['object,size\na,1\n"b,1\nc,1\n', /line 3: a quote/],
    ['object,size\na,1\n#REF!,1\n', /line 3: .*spreadsheet/],
    ['object,size (MB)\na,1\n', /line 1: .*'size \(MB\)'/],
    ['thing,weight\na,1\nb,1\nc,1\n', /line 1: no column is named 'object'/],
    ['1\n2\n3\noops\n1\n', /line 4: "oops"/],
    ['object,size\n', /no accesses/],
  ])('names the bad line of %j', (contents, pattern) => expectRefusal(replay(save(contents)), pattern));

  it.each([
    ['id,key,size\n1,a,512\n2,b,512\n3,a,512\n', /column 1 \("id"\) and column 2 \("key"\).*--object-column/],
    ['id,lba,size\n1,70,512\n2,80,512\n3,70,512\n', /"id"\) never repeats.*"lba".*--object-column/],
    ['object,size,bytes\na,1,512\n', /"size".*"bytes".*--size-column/],
    ['# lba,len,when\n7,512,1\n', /line 1: no column is named 'object'.*--object-column/],
    ['7,512,100\n8,512,101\n7,512,102\n', /column 3 only ever rises/],
    ['100,7\n101,8\n102,7\n', /column 1 only ever rises/],
    [PLAIN, /--object-column is 'lba', but the columns are "object, size"/, '--object-column=lba'],
    ['7,512,100\n', /which column has the sizes/, '--object-column=1'],
  ])('refuses the ambiguous columns of %j', (contents, pattern, ...options) => {
    expectRefusal(replay(save(contents), ...options), pattern);
  });

  it('says in JSON which columns it used', () => {
    expect(figures(save('# time,object\n100,7\n101,8\n102,7\n'))).toMatchObject({
      objects: 2,
      columns: { object: { number: 2, name: 'object' }, size: null },
    });
  });

  it('calls a binary file binary, and a cut gzip file damaged', () => {
    expectRefusal(replay(save(Uint32Array.from(ACCESSES))), /is a binary file/);
    expectRefusal(replay(save(gzipSync(PLAIN).subarray(0, 30))), /damaged gzip/);
  });

  it.each(['', '-1', 'lots', '64MiB!', '150%', '1,5GiB', '1,024'])('refuses the budget %j', (budget) => {
    expectRefusal(replay(save(PLAIN), `--budget=${budget}`), /budget/);
  });

  it('asks for an object size when the trace has none and the budget is in bytes', () => {
    expectRefusal(replay(save(rows(String)), '-b', '1MiB'), /--object-size/);
  });

  it('refuses a file that is missing or past the limit', () => {
    expectRefusal(replay(join(folder, 'none.csv')), /none.csv does not exist/);
    const path = save('');
    truncateSync(path, 2 ** 27 + 1);
    expectRefusal(replay(path), /limit is 128 MiB/);
  });

  it('writes a page with three curves, in which the name stays text', () => {
    const page = join(folder, 'curve.html');
    expect(replay(save(PLAIN, "a&b'.csv"), '--html', page).status).toBe(0);
    const markup = readFileSync(page, 'utf8');
    expect(markup.match(/<polyline [^>]*points="[\d., ]+"/g)).toHaveLength(3);
    expect(markup).toContain('a&#38;b&#39;.csv');
    expect(markup).not.toMatch(/NaN|<script|https?:/);
  });

  it('does not write the page over the trace', () => {
    const path = save(PLAIN);
    expectRefusal(replay(path, '--html', path), /overwrite/);
    expect(readFileSync(path, 'utf8')).toBe(PLAIN);
  });
});

describe.skipIf(!hasSharedData)('resheap replay on published traces', () => {
  const KNOWN = {
    'adaptsize-request': [
      [336017644, 309435831, 304900892],
      [304213576, 304213576, 304213576],
    ],
    'lirs-cpp': [
      [2197, 1278, 1234],
      [1436, 1223, 1223],
    ],
    'lirs-cs': [
      [6657, 6657, 6657],
      [6097, 3841, 2149],
    ],
    'lirs-loop': [
      [505500, 505500, 505500],
      [455500, 253505, 102308],
    ],
    'lirs-multi1': [
      [8972, 8162, 2632],
      [7496, 3324, 2606],
    ],
    'lirs-multi2': [
      [16596, 7962, 5695],
      [11867, 5684, 5684],
    ],
    'lirs-sprite': [
      [18121, 7687, 7092],
      [11575, 7075, 7075],
    ],
  };

  it('gives the known figures for LRU and the optimum, and pages in less than LRU', () => {
    const ratios = Object.entries(KNOWN).flatMap(([name, known]) => {
      const { budgets } = figures(sharedDataPath(`paging/${name}.txt`), '-b', '10%,50%,80%');
      expect([budgets.map(({ lru }) => lru), budgets.map(({ optimum }) => optimum)], name).toEqual(known);
      return name === 'lirs-loop' ? [] : budgets.map(({ pagedIn, lru }) => pagedIn / lru);
    });
    expect(Math.max(...ratios)).toBeLessThan(1.1);
    expect(ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length)).toBeLessThan(0.85);
  });
});
