// The kernel that makes the terrain, at a URL that workers can import.
export { default, setup } from '../../dist/demo/mountains.js';
