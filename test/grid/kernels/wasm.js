// A kernel in the user's own Wasm: (func (param $to i32) (param $from i32) (param $bytes i32) memory.copy).
const BINARY = Buffer.from(
  '0061736d0100000001070160037f7f7f0002120103656e76066d656d6f7279020301808004' +
    '0302010007080104636f707900000a0e010c00200020012002fc0a00000b',
  'hex',
);
let copy;

export async function setup({ memory }) {
  ({ copy } = (await WebAssembly.instantiate(BINARY, { env: { memory } })).instance.exports);
}

/** Moves every cell one along the last axis. */
export default function ({ now, next, begin, end }) {
  copy(next.u.byteOffset + 4 * begin, now.u.byteOffset + 4 * (begin - 1), 4 * (end - begin));
}
