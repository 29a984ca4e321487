// The layer's one way into the library: while a thread has a debug device open, public methods are wrapped.
import type { Connection } from '../core/connection.js';
import type { Layer } from './layer.js';

/** The debug devices that are open on this thread. Calls on any other go straight through. */
export const layers = new WeakMap<Connection, Layer>();

export interface Call<Self, Result> {
  readonly layer: Layer;
  readonly self: Self;
  readonly name: string;
  /** Makes the call itself. */
  readonly proceed: () => Result;
  /** Delivers the findings so far, and so may throw. */
  readonly deliver: () => void;
}

type Method = (...args: never[]) => unknown;
type Hook<Self, Member> = Member extends (...args: infer Args) => infer Result
  ? (call: Call<Self, Result>, ...args: Args) => Result
  : (call: Call<Self, Member>) => Member;

/** Wraps methods and getters, and returns a function that restores them. */
export function intercept<Self extends object>(
  { prototype }: { prototype: Self }, hooks: { [Name in keyof Self]?: Hook<Self, Self[Name]> },
): () => void {
  const originals = Object.entries(hooks).map(([name, hook]) => {
    const own = Object.getOwnPropertyDescriptor(prototype, name);
    const original = (own?.get ?? own?.value ?? (prototype as Record<string, unknown>)[name]) as Method;
    function wrapper(this: Self, ...args: never[]): unknown {
      const { connection } = this as { connection: Connection };
      const layer = connection.removal ? undefined : layers.get(connection);
      const proceed = (): unknown => original.apply(this, args);
      if (!layer) return proceed();
      const deliver = (): void => layer.state.reporter.deliver(wrapper);
      return (hook as (...all: unknown[]) => unknown)({ layer, self: this, name, proceed, deliver }, ...args);
    }
    const descriptor = own?.get ? { get: wrapper } : { value: wrapper, writable: true };
    Object.defineProperty(prototype, name, { ...descriptor, configurable: true });
    return [name, own] as const;
  });
  return () => {
    for (const [name, own] of originals) {
      if (own) Object.defineProperty(prototype, name, own);
      else Reflect.deleteProperty(prototype, name);
    }
  };
}
