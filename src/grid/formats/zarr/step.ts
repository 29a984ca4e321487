/** The result may be put in `room`. For `encode`, that may hold the input. */
type Change = (bytes: Uint8Array, room?: Uint8Array) => Uint8Array | Promise<Uint8Array>;

/** One codec, or a chain of them. Either direction may spoil the bytes that it is given. */
export interface Step {
  /** Of a chain, the name of the codec that cannot encode. */
  readonly name: string;
  decode: Change;
  encode?: Change;
}

export interface Pipeline extends Step {
  /** No valid chunk is longer. */
  readonly maxBytes: number;
  /** Every valid chunk is that long. */
  readonly isExact: boolean;
  readonly needsZstd: boolean;
}
