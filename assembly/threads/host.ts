// The core's only call into JavaScript.

/** The lock has been held for long: look for dead threads. Throws to give up. */
@external('host', 'stalled')
export declare function stalled(rounds: u32): void;
