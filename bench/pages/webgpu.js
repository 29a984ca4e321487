export { GPU_ROWS } from '../support/gpu-rows.js';
