/** How a copy reads its source's cells. All but `Same` are rounded to the target's float type. */
export const enum Reading {
  Same,
  Signed,
  Unsigned,
  Float,
}
