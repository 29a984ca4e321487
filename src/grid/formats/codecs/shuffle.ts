// Shuffles put the first bytes, or bits, of all the cells together, then the second, and so on. What is left over
// after the last whole cell stays in place.

export function shuffle(input: Uint8Array, size: number): Uint8Array {
  const [output, count] = [new Uint8Array(input), Math.floor(input.length / size)];
  if (size % 4 || input.byteOffset % 4) {
    for (let byte = 0, at = 0; byte < size; byte++)
      for (let from = byte, end = at + count; at < end; from += size) output[at++] = input[from];
    return output;
  }
  const [words, step] = [new Int32Array(input.buffer, input.byteOffset, (count * size) / 4), size / 4];
  for (let word = 0; word < step; word++) {
    for (let from = word, at = 4 * word * count; from < words.length; from += step, at++) {
      const cell = words[from];
      output[at] = cell;
      output[at + count] = cell >> 8;
      output[at + 2 * count] = cell >> 16;
      output[at + 3 * count] = cell >> 24;
    }
  }
  return output;
}

export function unshuffle(input: Uint8Array, size: number, output: Uint8Array): Uint8Array {
  const count = Math.floor(input.length / size);
  if (size % 4 || output.byteOffset % 4) {
    for (let byte = 0, from = 0; byte < size; byte++)
      for (let at = byte, end = from + count; from < end; at += size) output[at] = input[from++];
  } else {
    const [words, step] = [new Int32Array(output.buffer, output.byteOffset, (count * size) / 4), size / 4];
    for (let word = 0; word < step; word++) {
      for (let at = word, from = 4 * word * count; at < words.length; at += step, from++) {
        const low = input[from] | (input[from + count] << 8);
        words[at] = low | (input[from + 2 * count] << 16) | (input[from + 3 * count] << 24);
      }
    }
  }
  output.set(input.subarray(count * size), count * size);
  return output;
}

/** Blosc shuffles bits only where the cells are a multiple of eight. */
export function unshuffleBits(input: Uint8Array, size: number, output: Uint8Array): void {
  const row = Math.floor(input.length / size) / 8;
  output.set(input);
  for (let byte = 0; byte < size && Number.isInteger(row); byte++) {
    for (let group = 0; group < row; group++) {
      // One byte of eight cells is a matrix of 8 by 8 bits, which three exchanges transpose.
      let [low, high] = [0, 0];
      for (let bit = 0, from = 8 * byte * row + group; bit < 32; bit += 8, from += row) {
        low |= input[from] << bit;
        high |= input[from + 4 * row] << bit;
      }
      low = exchange(exchange(low, 7, 0x00aa00aa), 14, 0x0000cccc);
      high = exchange(exchange(high, 7, 0x00aa00aa), 14, 0x0000cccc);
      const moved = ((low >>> 4) ^ high) & 0x0f0f0f0f;
      low ^= moved << 4;
      high ^= moved;
      for (let bit = 0, at = 8 * group * size + byte; bit < 32; bit += 8, at += size) {
        output[at] = low >>> bit;
        output[at + 4 * size] = high >>> bit;
      }
    }
  }
}

/** Exchanges the bits of `mask` with those `shift` above them. */
function exchange(word: number, shift: number, mask: number): number {
  const moved = (word ^ (word >>> shift)) & mask;
  return word ^ moved ^ (moved << shift);
}
