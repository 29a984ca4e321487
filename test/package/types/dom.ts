import type { Device } from 'resheap';

export const importsOf = (device: Device): { memory: WebAssembly.Memory } => ({ memory: device.memory });
