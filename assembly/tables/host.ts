// The core's only calls into JavaScript.

/** The lock has been held for long: look for dead threads. Throws to give up. */
@external('host', 'stalled')
export declare function stalled(rounds: u32): void;

/** Milliseconds since 1970, with a fraction. */
@external('host', 'now')
export declare function now(): f64;

/**
 * Sleeps while the word holds `expected`, and returns false after the timeout. No module has a wait instruction of its
 * own, and the build sees to that: Node 20's baseline compiler overwrites a neighbouring local at one, whereas a call
 * keeps them all.
 */
@external('host', 'wait')
export declare function wait(word: usize, expected: i32, timeoutMs: f64): bool;
