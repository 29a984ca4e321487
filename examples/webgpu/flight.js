// Where the camera is, and which tiles it wants. This is all the streaming code that there is.
const LAP_SECONDS = 75;
export const MAX_DETAIL = 6;
/** Half the angle around the heading within which tiles are wanted, in radians. */
const HALF_VIEW = 0.95;

export function cameraAt(seconds) {
  const angle = (2 * Math.PI * seconds) / LAP_SECONDS;
  const heading = angle + Math.PI / 2 + 0.45;
  return { x: 0.5 + 0.3 * Math.cos(angle), y: 0.5 + 0.3 * Math.sin(angle), height: 0.046, heading };
}

/** Returns the tiles to draw, with their bindings. A tile is split when it is nearer than `detail` times its width. */
export function chooseTiles(frame, root, camera, detail) {
  const chosen = [];
  function sight({ x, y, width }) {
    const [east, north] = [x + width / 2 - camera.x, y + width / 2 - camera.y];
    const distance = Math.hypot(east, north);
    const offAxis = Math.acos((east * Math.cos(camera.heading) + north * Math.sin(camera.heading)) / distance);
    return { distance, isInView: distance < width || offAxis - Math.asin((0.71 * width) / distance) < HALF_VIEW };
  }
  function visit(tile, binding) {
    const children =
      sight(tile).distance < detail * tile.width ? tile.children.filter((child) => sight(child).isInView) : [];
    // Coarse before fine, and near before far.
    const bindings = children.map((child) => frame.want(child.chunk, { order: child.level + sight(child).distance }));
    if (children.length && bindings.every(Boolean)) children.forEach((child, index) => visit(child, bindings[index]));
    else chosen.push({ tile, binding });
  }
  const binding = frame.want(root.chunk, { priority: 'maximum' });
  if (binding) visit(root, binding);
  return chosen;
}

/** Gives up detail while the tiles that a frame wants nearly fill the budget, and takes it back when they do not. */
export function adaptDetail(detail, { pressure, missingBytes }) {
  if (pressure > 0.9) return Math.max(0.5, detail * 0.95);
  return pressure < 0.7 && !missingBytes ? Math.min(MAX_DETAIL, detail * 1.02) : detail;
}
