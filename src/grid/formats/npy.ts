// NumPy's .npy: a magic string, a version, the header's length, and the header, which is a Python dictionary.
import { invalidArgument } from '../../base/memory-error.js';
import { roundUp } from '../box.js';
import { dataOf } from './cells.js';
import type { DenseLayout } from './dense.js';
import { type Dtype, parseDtype, typeStringOf } from './dtype.js';
import { unsupported } from './errors.js';

export const NPY_MAGIC = '\x93NUMPY';
/** Only a structured type has a longer header. */
export const MAX_HEADER_BYTES = 2 ** 17;
const ALIGNMENT = 64;

export const latin1 = (bytes: Uint8Array): string => Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');

/** `head` is the start of the file. */
export function parseNpy(head: Uint8Array): DenseLayout {
  const [major, minor] = head.subarray(NPY_MAGIC.length);
  const begin = major === 1 ? 10 : 12;
  if (head.length < begin) throw invalidArgument('its .npy header is cut short');
  if (major < 1 || major > 3) throw unsupported(`version ${major}.${minor} of .npy is not supported`);
  const offset = begin + dataOf(head)[major === 1 ? 'getUint16' : 'getUint32'](8, true);
  if (offset > head.length) throw invalidArgument(`its .npy header claims ${offset} bytes: it is cut short or damaged`);
  const text = latin1(head.subarray(begin, offset)).trim();
  const field = (name: string, value: string): string => {
    const [, found] = new RegExp(`['"]${name}['"]\\s*:\\s*(${value})`).exec(text) ?? [];
    if (found) return found;
    throw invalidArgument(`its .npy header has no valid '${name}'`);
  };
  const type = field('descr', `'[^']*'|"[^"]*"|\\[`);
  const dtype = parseDtype(type === '[' ? [/\[.*\]/s.exec(text)?.[0]] : type.slice(1, -1));
  const isFortran = field('fortran_order', 'True|False') === 'True';
  // Python 2 wrote an L after a long.
  const sizes = field('shape', '\\(\\s*(?:\\d+L?\\s*,\\s*)*(?:\\d+L?\\s*)?\\)').match(/\d+/g) ?? ['1'];
  return { dtype, shape: sizes.map(Number), isFortran, offset };
}

export function npyHeader(dtype: Dtype, shape: readonly number[]): Uint8Array {
  const sizes = shape.join(', ') + (shape.length === 1 ? ',' : '');
  const text = `{'descr': '${typeStringOf(dtype)}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const length = roundUp(10 + text.length + 1, ALIGNMENT) - 10;
  const header = `${NPY_MAGIC}\x01\0${String.fromCharCode(length & 255, length >> 8)}${text.padEnd(length - 1)}\n`;
  return Uint8Array.from(header, (letter) => letter.charCodeAt(0));
}
