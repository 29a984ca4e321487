export default ({ byte }) => ({ read: (offset, target) => target.fill(byte).length });
