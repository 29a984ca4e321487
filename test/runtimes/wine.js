// Runs the smoke suite on Windows Node under Wine. It needs Debian's wine and wine64, and either micromamba or the path
// of a node.exe as its argument.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { makeProject } from './project.js';

const root = mkdtempSync(join(tmpdir(), 'resheap-wine-'));
const [project, log] = [join(root, 'project'), join(root, 'log')];
const node = resolve(process.argv[2] ?? join(root, 'node/node.exe'));
const env = { ...process.env, WINEPREFIX: process.env.WINEPREFIX ?? join(root, 'prefix'), WINEDEBUG: '-all' };

/** Node under Wine can write only to a file. */
function wine(...args) {
  const output = openSync(log, 'w');
  const { status } = spawnSync('wine', args, {
    cwd: project,
    env,
    stdio: ['ignore', output, output],
    timeout: 300_000,
  });
  closeSync(output);
  console.log(readFileSync(log, 'utf8'));
  assert.equal(status, 0, `wine ${args.join(' ')} failed`);
}

try {
  if (!process.argv[2]) {
    const from = ['--platform', 'win-64', '-c', 'conda-forge', 'nodejs=22'];
    execFileSync('micromamba', ['create', '-y', '-q', '-p', join(root, 'node'), ...from], { stdio: 'inherit' });
  }
  makeProject(project);
  mkdirSync(join(project, 'data'));
  wine('winecfg', '-v', 'win10');
  wine(node, 'example.mjs');
  wine(node, 'main.mjs', 'data', '^(alone|threaded)');
  assert.equal(readFileSync(join(project, 'data/exit.txt'), 'utf8'), 'flushed');
} finally {
  spawnSync('wineserver', ['-w'], { env });
  rmSync(root, { recursive: true, force: true });
}
