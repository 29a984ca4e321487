import { invalidArgument } from './memory-error.js';

/** Stands in for `instanceof`, which fails on what another realm made, as under Jest. */
export function hasTag(value: unknown, tag: string): boolean {
  return Object.prototype.toString.call(value) === `[object ${tag}]`;
}

export function isUrl(value: unknown): value is URL {
  return hasTag(value, 'URL');
}

/** Writes any value for a message, without running its code. */
export function show(value: unknown): string {
  if (typeof value === 'string') return `'${value}'`;
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (value instanceof Promise) return 'a promise, which needs an await';
  if (ArrayBuffer.isView(value)) return `an instance of ${Object.prototype.toString.call(value).slice(8, -1)}`;
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'an array' : 'an object';
  return String(value);
}

/**
 * Not `Number`'s own. To optimise code that reads that, V8 allocates on a background thread, which in Node 20 can
 * deadlock or abort a process whose thread is ending.
 */
export const MAX_INTEGER = 2 ** 53 - 1;

/** Returns `value` if it is a whole number from `min` to `max`. */
export function checkInteger(what: string, value: unknown, min: number, max = MAX_INTEGER): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return value as number;
  throw invalidArgument(`${what} must be a whole number from ${min} to ${max}, not ${show(value)}.`);
}

/** Returns the position of `value` in `choices`. */
export function checkChoice<T>(what: string, value: unknown, choices: readonly T[]): number {
  const index = choices.indexOf(value as T);
  if (index >= 0) return index;
  throw invalidArgument(`${what} must be one of ${choices.map(show).join(', ')}, not ${show(value)}.`);
}

export function checkObject<T>(what: string, value: T): T & object {
  if (typeof value === 'object' && value !== null) return value;
  throw invalidArgument(`${what} must be an object, not ${show(value)}.`);
}

/** Makes a list that lacks a key of `T` a type error, which names that key. */
type Complete<T, Known extends readonly string[]> = keyof T extends Known[number]
  ? Known
  : { lacks: Exclude<keyof T, Known[number]> };

/** Refuses an object with any other key than those `known`, since a misspelt option would silently take its default. */
export function checkOptions<T, const Known extends readonly string[]>(
  what: string,
  value: T,
  known: Known & Complete<T, Known>,
): T & object {
  for (const key in checkObject(what, value)) {
    if (!known.includes(key)) throw invalidArgument(`${what} may have { ${known.join(', ')} }, not '${key}'.`);
  }
  return value as T & object;
}

export function checkBoolean(what: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw invalidArgument(`${what} must be true or false, not ${show(value)}.`);
}

export function checkArray<T>(what: string, value: readonly T[]): readonly T[] {
  if (Array.isArray(value)) return value as readonly T[];
  throw invalidArgument(`${what} must be an array, even of one, not ${show(value)}.`);
}
