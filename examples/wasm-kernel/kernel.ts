// AssemblyScript. The memory is the device's, so a kernel may touch only what it is pointed at:
// no strings, arrays or allocation, which would bring a data segment or a heap of their own.

/** Sets each of `length` floats at `pointer` to `value * scale + offset`. */
export function rescale(pointer: usize, length: u32, scale: f32, offset: f32): void {
  for (; length >= 4; length -= 4, pointer += 16) {
    v128.store(pointer, f32x4.add(f32x4.mul(v128.load(pointer), f32x4.splat(scale)), f32x4.splat(offset)));
  }
  for (; length > 0; length--, pointer += 4) store<f32>(pointer, load<f32>(pointer) * scale + offset);
}
