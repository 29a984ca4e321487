// Kernels that users write: a function that computes one run of cells, called here for each row of a box.
import type { TypedArray, TypedArrayClass } from 'resheap';
import { keepingAlive } from '../base/event-loop.js';
import { makeView } from '../base/typed-arrays.js';
import type { KernelBox, KernelContext, KernelFactory, PreparedKernel } from './kernel.js';

/** One run of cells along the last axis. The arrays are views of `device.memory`, and share indices and strides. */
export interface KernelCall<
  Fields = Record<string, TypedArray>,
  Constants = Record<string, TypedArray>,
  Params = Record<string, number>,
> {
  /** The fields at `step`, which may be read up to the radius away from the run. */
  readonly now: Fields;
  /** Cells `begin` to `end` of each of these must be written, and nothing else. */
  readonly next: Fields;
  readonly constants: Constants;
  readonly begin: number;
  readonly end: number;
  /** In cells, one for each axis. The last is 1. */
  readonly strides: readonly number[];
  /** The grid coordinate of cell `begin`. */
  readonly position: readonly number[];
  /** Counts from 0. */
  readonly step: number;
  readonly params: Params;
}

/** It must be pure: it may be called more than once for a cell, and in any order. */
export type Kernel<
  Fields = Record<string, TypedArray>,
  Constants = Record<string, TypedArray>,
  Params = Record<string, number>,
> = (call: KernelCall<Fields, Constants, Params>) => void;

/** Runs once on each thread before its kernel does, to instantiate Wasm of your own on the device's memory. */
export type KernelSetup = (context: { memory: WebAssembly.Memory }) => unknown;

/** What a kernel's module exports. */
export interface KernelModule<K = Kernel<never, never, never>> {
  readonly default: K;
  readonly setup?: KernelSetup;
}

type Views = Record<string, TypedArray>;
type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

/** The memory that each `setup` was last given on this thread. */
const setups = new WeakMap<KernelSetup, { memory: WeakRef<WebAssembly.Memory>; done: Promise<unknown> }>();

function setUp(setup: KernelSetup, memory: WebAssembly.Memory): Promise<unknown> {
  const last = setups.get(setup);
  if (last?.memory.deref() === memory) return last.done;
  const done = (async () => setup({ memory }))();
  setups.set(setup, { memory: new WeakRef(memory), done });
  done.catch(() => setups.delete(setup));
  return done;
}

function loopOverRows(kernel: Kernel<Views, Views, unknown>, context: KernelContext): PreparedKernel {
  const { memory, strides, length, params, rank, fields, constants } = context;
  const known = new Map<readonly number[], Views>();
  const viewsAt = (pointers: readonly number[], types: ReadonlyMap<string, TypedArrayClass>): Views => {
    const views: Views = {};
    [...types].forEach(([name, Type], index) => {
      views[name] = makeView(Type, memory.buffer, pointers[index], length * Type.BYTES_PER_ELEMENT);
    });
    known.set(pointers, views);
    return views;
  };
  const position = strides.map(() => 0);
  const call: Mutable<KernelCall<Views, Views, unknown>> = {
    ...{ now: {}, next: {}, constants: {}, begin: 0, end: 0 },
    ...{ strides: [...strides], position, step: 0, params },
  };
  const last = rank - 1;
  const walk = (box: KernelBox, axis: number, begin: number): void => {
    if (axis === last) {
      position[last] = box.position[last];
      call.begin = begin;
      call.end = begin + box.counts[last];
      return kernel(call);
    }
    for (let i = 0; i < box.counts[axis]; i++) {
      position[axis] = box.position[axis] + i;
      walk(box, axis + 1, begin + i * strides[axis]);
    }
  };
  return (box) => {
    call.now = known.get(box.now) ?? viewsAt(box.now, fields);
    call.next = known.get(box.next) ?? viewsAt(box.next, fields);
    call.constants = known.get(box.constants) ?? viewsAt(box.constants, constants);
    call.step = box.step;
    // As a small integer, which the engine indexes with fastest.
    walk(box, 0, box.begin | 0);
  };
}

/** @internal */
export function factoryOfModule({ default: kernel, setup }: KernelModule): KernelFactory {
  return async (context) => {
    if (setup) await keepingAlive(setUp(setup, context.memory));
    return loopOverRows(kernel as Kernel<Views, Views, unknown>, context);
  };
}
