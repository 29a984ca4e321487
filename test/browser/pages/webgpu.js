import { runModel } from '../../webgpu/model.js';

export const runGpuModel = (seed, steps) => runModel(navigator.gpu, seed, steps);
