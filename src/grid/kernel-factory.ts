// Turns a kernel's source into code, on each thread that computes. The workers' own bundle includes this file.
import { show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { formulaFactory } from './formula/prepare.js';
import type { KernelSource } from './kernel-source.js';
import type { KernelFactory } from './kernel.js';
import { type KernelModule, factoryOfModule } from './row-kernel.js';

async function importKernel(url: string): Promise<KernelModule> {
  const name = url.startsWith('data:') ? 'at a data: URL' : url;
  let module: KernelModule;
  try {
    module = (await import(/* @vite-ignore */ /* webpackIgnore: true */ url)) as KernelModule;
  } catch (cause) {
    const advice = /^data:video|\.ts$/.test(url) ? ' In a bundled app, import the kernel and give a worker.' : '';
    throw invalidArgument(`The kernel ${name} did not load: ${(cause as Error)?.message}.${advice}`, { cause });
  }
  if (typeof module.default === 'function') return module;
  throw invalidArgument(`The kernel ${name} must export a function as its default, not ${show(module.default)}.`);
}

/** A module with a `setup` is taken to compute in Wasm. */
export async function kernelFactoryOf(source: KernelSource): Promise<{ factory: KernelFactory; hasSetup: boolean }> {
  if (source.kind === 'formula') return { factory: formulaFactory(source.program), hasSetup: false };
  const module = source.kind === 'module' ? await importKernel(source.url) : source.module;
  return { factory: factoryOfModule(module), hasSetup: module.setup !== undefined };
}
