// Compiles the drivers in bench/native/ on demand and runs them. Each prints one figure; its first lines give its
// arguments. CXX names the compiler; CXXFLAGS adds flags, such as -I for the folder that holds vk_mem_alloc.h or
// vma/vk_mem_alloc.h.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Unavailable } from './row.js';

const SOURCES = fileURLToPath(new URL('../native/', import.meta.url));
const BINARIES = fileURLToPath(new URL('../../build/native/', import.meta.url));
const VULKAN_DRIVERS = '/usr/share/vulkan/icd.d';
/** A driver's exit code when its peer is installed but cannot start. */
const CANNOT_START = 77;
const MISSING_HEADER = /fatal error: .*(No such file|file not found)/;

const words = (text) => text?.split(/\s+/).filter(Boolean) ?? [];

const DRIVERS = {
  memcpy: { needs: 'a C++ compiler (CXX)' },
  mmap: { needs: 'a C++ compiler (CXX) with OpenMP', flags: () => ['-fopenmp'] },
  stencil: { needs: 'a C++ compiler (CXX) with OpenMP', flags: () => ['-fopenmp'] },
  vma: { needs: 'vk_mem_alloc.h and the Vulkan headers (add -I to CXXFLAGS)' },
  vkd3d: {
    needs: 'libvkd3d-dev and lavapipe',
    flags: () =>
      words(spawnSync('pkg-config', ['--cflags', '--libs', 'libvkd3d', 'libvkd3d-utils'], { encoding: 'utf8' }).stdout),
    environment() {
      const lavapipe =
        existsSync(VULKAN_DRIVERS) && readdirSync(VULKAN_DRIVERS).find((file) => file.startsWith('lvp_icd'));
      return lavapipe ? { VK_ICD_FILENAMES: join(VULKAN_DRIVERS, lavapipe) } : {};
    },
  },
};

function compile(name) {
  const [source, binary] = [join(SOURCES, `${name}.cpp`), join(BINARIES, name)];
  const changed = Math.max(statSync(source).mtimeMs, statSync(join(SOURCES, 'timing.h')).mtimeMs);
  if (existsSync(binary) && statSync(binary).mtimeMs > changed) return binary;

  const compiler = process.env.CXX ?? 'c++';
  const flags = [source, '-std=c++17', '-O3', '-march=native', '-DNDEBUG', '-pthread'];
  flags.push(...words(process.env.CXXFLAGS), ...(DRIVERS[name].flags?.() ?? []));
  mkdirSync(BINARIES, { recursive: true });
  try {
    execFileSync(compiler, [...flags, '-o', binary], { env: { ...process.env, LC_ALL: 'C' }, stdio: 'pipe' });
  } catch (error) {
    // Any error but a missing compiler or header is the driver's own.
    throw error.code === 'ENOENT' || MISSING_HEADER.test(error.stderr)
      ? new Unavailable(`needs ${DRIVERS[name].needs}`)
      : error;
  }
  return binary;
}

/** Like `native`, with `input` (a typed array) on the driver's stdin. */
export function nativeFrom(input, name, ...parameters) {
  return () => {
    const env = { ...DRIVERS[name].environment?.(), ...process.env };
    try {
      return Number.parseFloat(
        execFileSync(compile(name), parameters.map(String), { input, env, encoding: 'utf8', stdio: 'pipe' }),
      );
    } catch (error) {
      throw error.status === CANNOT_START ? new Unavailable(`needs ${DRIVERS[name].needs}`) : error;
    }
  };
}

/**
 * Measures ns per operation with a native driver:
 *
 *   native('memcpy', 'plain', bytes, sourceOffset?, targetOffset?)
 *   native('memcpy', 'pitched', rowBytes, rows, sourcePitch, targetPitch)
 *   native('mmap', 'read' | 'write', path, bytes, threads)         ns for a whole pass
 *   native('mmap', 'heat', path | '-', rows, columns, steps, threads)    ns per cell update
 *   native('stencil', case, path | '-', planes, rows, columns, steps, threads)    ns per cell update
 *   native('vkd3d', 'map' | 'committed' | 'placed' | 'copy')
 */
export const native = (name, ...parameters) => nativeFrom(undefined, name, ...parameters);
