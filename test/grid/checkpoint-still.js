// The kernel of checkpoint-v1-sampled.zarr, which knows it by this text.
export default ({ next, begin, end }) => next.u.fill(0, begin, end);
