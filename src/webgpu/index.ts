export { type GpuResidency, createGpuResidency } from './residency.js';
export type { GpuFrame } from './frame.js';
export type { GpuBinding, GpuFrameSet, GpuLoss, GpuResidencyOptions, GpuResidencyStats, WantOptions } from './types.js';
