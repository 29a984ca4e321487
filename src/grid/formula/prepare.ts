import { keepingAlive } from '../../base/event-loop.js';
import { invalidArgument } from '../../base/memory-error.js';
import { instantiateWasm } from '../../base/wasm/instantiate.js';
import type { KernelContext, KernelFactory } from '../kernel.js';
import { emit } from './emit.js';
import type { Program } from './program.js';

type Run = (...args: number[]) => void;

const MAX_KEPT_MODULES = 32;

/** By their bytes, the most recently used last. A run with other params starts on code that is already optimised. */
const modules = new Map<string, WebAssembly.Module>();

async function compile(bytes: Uint8Array<ArrayBuffer>): Promise<WebAssembly.Module> {
  const key = bytes.join();
  const module =
    modules.get(key) ??
    (await keepingAlive(WebAssembly.compile(bytes)).catch((cause: Error) => {
      throw invalidArgument(`The formulas are too large to compile together: ${cause.message}`, { cause });
    }));
  modules.delete(key);
  modules.set(key, module);
  if (modules.size > MAX_KEPT_MODULES) modules.delete(modules.keys().next().value!);
  return module;
}

/** Rows shorter than this are packed, and worth joining. */
const SHORT_ROW = 64;

/** The same program with its last two axes as one, for rows that lie end to end, as an image's channels do. */
function withRowsJoined({ values, results, radius }: Program, width: number): Program | undefined {
  const last = radius.length - 1;
  if (radius[last] || values.some((value) => value.op === 'position' && value.axis >= last - 1)) return undefined;
  const join = (offsets: readonly number[]): number[] => [...offsets.slice(0, -2), offsets[last - 1] * width];
  const joined = values.map((value) => (value.op === 'read' ? { ...value, offsets: join(value.offsets) } : value));
  return { values: joined, results, radius: join(radius) };
}

async function load(program: Program, { memory, fields, constants, strides, params }: KernelContext): Promise<Run> {
  const module = await compile(emit(program, { fields, constants, strides, params: Object.keys(params) }));
  const { run } = await instantiateWasm<{ run: Run }>(module, {
    env: { memory },
    params: { ...Object.values(params) },
  });
  return run;
}

/** Turns checked formulas into a kernel, on any thread. */
export function formulaFactory(program: Program): KernelFactory {
  return async (context) => {
    const width = context.strides.at(-2) ?? Infinity;
    const joined = width < SHORT_ROW ? withRowsJoined(program, width) : undefined;
    const run = await load(program, context);
    const runJoined = joined && (await load(joined, { ...context, strides: [...context.strides.slice(0, -2), 1] }));
    return ({ begin, step, counts, position, now, constants, next }) => {
      if (!runJoined || counts.at(-1) !== width)
        return run(begin, step, ...counts, ...position, ...now, ...constants, ...next);
      const axes = [...counts.slice(0, -2), counts.at(-2)! * width, ...position.slice(0, -1)];
      runJoined(begin, step, ...axes, ...now, ...constants, ...next);
    };
  };
}
