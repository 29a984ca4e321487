// The core's only calls into JavaScript.

/** The lock has been held for long: look for dead threads. Throws to give up. */
@external('host', 'stalled')
export declare function stalled(rounds: u32): void;

/** Milliseconds since 1970, with a fraction. */
@external('host', 'now')
export declare function now(): f64;
