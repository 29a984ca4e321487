// What the runner needs of a platform's workers. The build chooses node.ts or browser.ts.

/** A worker, from the thread that started it. */
export interface Thread {
  post(message: unknown): void;
  onMessage: (message: unknown) => void;
  /** Resolves, to the reason, once it will touch no more memory. */
  readonly ended: Promise<unknown>;
  terminate(): void;
  /** Whether it keeps the program alive. */
  hold(isHeld: boolean): void;
}

export interface Host {
  cores(): number;
  /** Starts the library's own worker. */
  spawn(source: string): object;
  adopt(worker: object): Thread;
  /** On a worker: answers each message of the thread that started it. */
  serve(answer: (message: unknown, reply: (message: unknown) => void) => void): void;
}
