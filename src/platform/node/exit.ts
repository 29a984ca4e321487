/** One listener serves all devices, however many there are. */
const exitActions = /* @__PURE__ */ new Set<() => void>();

function runExitActions(): void {
  for (const action of exitActions) action();
}

/** The program's own exit listeners may still write to arrays, so the flush must come after them. */
function stayLast(event: string | symbol, listener: unknown): void {
  if (event !== 'exit' || listener === runExitActions) return;
  // The new listener is added only after this event.
  queueMicrotask(() => exitActions.size && process.off('exit', runExitActions).on('exit', runExitActions));
}

export function onExit(action: () => void): () => void {
  if (exitActions.size === 0) process.on('exit', runExitActions).on('newListener', stayLast);
  const guarded = (): void => {
    try {
      action();
    } catch (error) {
      console.error(error);
      process.exitCode ||= 1;
    }
  };
  exitActions.add(guarded);
  return () => {
    if (exitActions.delete(guarded) && exitActions.size === 0) process.off('exit', runExitActions).off('newListener', stayLast);
  };
}
