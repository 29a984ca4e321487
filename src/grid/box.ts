// Shapes, strides and boxes. Everything here counts cells, and the last axis is the fastest.
import { checkArray, checkInteger } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';

/** A box of a grid. `{}` is all of it. */
export interface GridBox {
  /** Its first cell. By default, the grid's. */
  origin?: readonly number[];
  /** Its cells along each axis. By default it reaches the grid's end. */
  shape?: readonly number[];
}

export type Box = Required<GridBox>;

export const product = (numbers: readonly number[]): number => numbers.reduce((all, one) => all * one, 1);
export const modulo = (value: number, size: number): number => value - Math.floor(value / size) * size;
export const roundUp = (value: number, unit: number): number => Math.ceil(value / unit) * unit;
export const showShape = (shape: readonly number[]): string => `[${shape.join(', ')}]`;
export const isSameShape = (a: readonly number[], b: readonly number[]): boolean => a.join() === b.join();
export const wholeBox = (shape: readonly number[]): Box => ({ origin: shape.map(() => 0), shape });

/** The strides of cells that are packed in C order. */
export function stridesOf(shape: readonly number[]): number[] {
  return shape.map((_, axis) => product(shape.slice(axis + 1)));
}

/** How far `cell` lies from `origin`. */
export function offsetOf(cell: readonly number[], origin: readonly number[], strides: readonly number[]): number {
  return strides.reduce((sum, stride, axis) => sum + (cell[axis] - origin[axis]) * stride, 0);
}

/** The coordinates of a flat C-order index. */
export function unravel(index: number, shape: readonly number[]): number[] {
  const cell = shape.slice();
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    cell[axis] = index % shape[axis];
    index = Math.floor(index / shape[axis]);
  }
  return cell;
}

/** Returns a copy of `value`, if it has a whole number from `min` up for each axis. */
export function checkAxes(what: string, value: readonly number[], rank: number, min: number): number[] {
  if (checkArray(what, value).length !== rank)
    throw invalidArgument(`${what} must have ${rank} numbers, one for each axis, not ${value.length}.`);
  return Array.from(value, (number, axis) => checkInteger(`${what}[${axis}]`, number, min));
}

/** Takes one distance for all the axes, or one for each. */
export function checkReach(what: string, value: number | readonly number[], rank: number): number[] {
  if (Array.isArray(value)) return checkAxes(what, value, rank, 0);
  return Array<number>(rank).fill(checkInteger(what, value, 0));
}

export function checkBox(box: GridBox, grid: { shape: readonly number[] }, call: string): Box {
  const rank = grid.shape.length;
  const origin = checkAxes('origin', box.origin ?? wholeBox(grid.shape).origin, rank, 0);
  const rest = grid.shape.map((size, axis) => Math.max(0, size - origin[axis]));
  const shape = checkAxes('shape', box.shape ?? rest, rank, 0);
  const axis = grid.shape.findIndex((size, axis) => origin[axis] + shape[axis] > size);
  if (axis < 0) return { origin, shape };
  throw invalidArgument(
    `${call} of ${showShape(shape)} cells at ${showShape(origin)} passes the end of axis ${axis} of ${grid}, ` +
      `whose shape is ${showShape(grid.shape)}.`,
  );
}
