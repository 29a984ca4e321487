/** `GPUBufferUsage`, which is no global in Node. */
export const enum Usage {
  MapRead = 1,
  MapWrite = 2,
  CopySource = 4,
  CopyTarget = 8,
  Uniform = 64,
  Storage = 128,
  All = 1023,
}
