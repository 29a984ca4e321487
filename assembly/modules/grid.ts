// The copies of `resheap/grid`. It is compiled synchronously, which every browser allows below 4 KiB.
export { copyPlanes, fillPlanes } from '../grid/planes';
