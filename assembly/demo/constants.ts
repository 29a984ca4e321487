// The erosion's constants, for both languages. Each is exact in float32.

/** The share of a slope's excess that slides in one step. Eight neighbours at 1/8 each never overshoot. */
export const RATE = 0.125;
/** How much further a diagonal neighbour is. */
export const DIAGONAL = 1.4142135381698608;
/** 2^100. A larger drop leads to a cell without data: NaN, an infinity, or the ±3.4e38 of many GIS programs. */
export const MAX_DROP = 1.2676506002282294e30;
