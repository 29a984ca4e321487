// Runs actions when this thread ends, after all of the program's own `exit` listeners, which may still write to arrays.
//
// No listener can be sure of being the last, so `process.emit` is wrapped. So is `process.reallyExit`, which a listener
// that calls `process.exit()` reaches without the others having run.

type Method = (...args: unknown[]) => unknown;

const ACTIONS = /* @__PURE__ */ Symbol.for('resheap.exitActions');

/** Kept on `process`, so that it is wrapped once however often the library is loaded, as by each file under Jest. */
let actions: Set<() => void>;
let isEmitting = false;

/** Returns false if one of them failed. They may run again: another library's hook can come later still. */
function runActions(): boolean {
  let isClean = true;
  for (const action of actions) {
    try {
      action();
    } catch (error) {
      actions.delete(action);
      console.error(error);
      process.exitCode ||= 1;
      isClean = false;
    }
  }
  return isClean;
}

/**
 * Call before there can be any action: the first may be added by an `exit` listener, when it is too late to wrap
 * anything.
 */
export function watchExit(): void {
  const holder = process as { [ACTIONS]?: typeof actions };
  const isWatching = ACTIONS in holder;
  actions = holder[ACTIONS] ??= new Set();
  if (isWatching) return;
  const methods = process as unknown as Record<'emit' | 'reallyExit', Method>;
  const { emit, reallyExit } = methods;
  methods.emit = function (this: unknown, ...args): unknown {
    if (args[0] !== 'exit') return emit.apply(this, args);
    isEmitting = true;
    try {
      return emit.apply(this, args);
    } finally {
      runActions();
      isEmitting = false;
    }
  };
  methods.reallyExit = (code): unknown => reallyExit.call(process, runActions() ? code : code || 1);
  // For a runtime that calls the listeners itself, or a library that has put the old `emit` back.
  process.on('exit', () => isEmitting || runActions());
}

export function onExit(action: () => void): () => void {
  actions.add(action);
  return () => void actions.delete(action);
}
