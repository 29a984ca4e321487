// Hashes each cell's place, the step, and cells at `params.offsets` in every grid: any wrong input changes the result.
export default function ({ now, next, constants, begin, end, strides, position, step, params: { offsets } }) {
  const inputs = [...Object.values(now), ...Object.values(constants)];
  const outputs = Object.values(next);
  const distances = offsets.map((offset) => offset.reduce((sum, cells, axis) => sum + cells * strides[axis], 0));
  const row = position.reduce((hash, at) => (Math.imul(hash, 8191) + at) | 0, step);
  for (let i = begin; i < end; i++) {
    let hash = row + i - begin;
    for (const cells of inputs)
      for (const distance of distances) hash = (Math.imul(hash, 31) + Number(cells[i + distance])) | 0;
    for (const cells of outputs) {
      hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 9;
      cells[i] = typeof cells[0] === 'bigint' ? BigInt(hash) : hash;
    }
  }
}
