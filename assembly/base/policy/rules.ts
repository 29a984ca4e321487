// The policy's rules. bench/suites/policy-rules.js compiles it without each in turn, to show what it earns.
export const HAS_PROMOTION = !isDefined(WITHOUT_PROMOTION);
export const HAS_RESERVE = !isDefined(WITHOUT_RESERVE);
export const HAS_GUARD = !isDefined(WITHOUT_GUARD);
export const HAS_CORRELATION = !isDefined(WITHOUT_CORRELATION);
export const HAS_PHASES = !isDefined(WITHOUT_PHASES);
export const HAS_SWEEPS = !isDefined(WITHOUT_SWEEPS);
