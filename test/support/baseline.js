/** Keeps Wasm on V8's baseline compiler, whose code otherwise runs only at start-up and under load. */
export const BASELINE_FLAGS = ['--liftoff', '--no-wasm-tier-up', '--no-wasm-dynamic-tiering'];
