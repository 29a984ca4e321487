// How a Wasm module is inlined for browsers. It is deflated first, because base64 hides its repetitions from a server's
// compression. Before that, the byte after each local.get, local.set and local.tee is moved to the end, in reverse
// order: code that differs only in its locals then repeats exactly, which saves another seventh.

const LOCAL_GET = 0x20;
const LOCAL_TEE = 0x22;

const takesLocal = (byte: number): boolean => byte >= LOCAL_GET && byte <= LOCAL_TEE;

/** For the build. Any bytes survive this, so the module need not be parsed. */
export function separateLocals(bytes: Uint8Array): [code: number[], locals: number[]] {
  const [code, locals]: number[][] = [[], []];
  for (let at = 0; at < bytes.length; at++) {
    code.push(bytes[at]);
    if (takesLocal(bytes[at]) && ++at < bytes.length) locals.push(bytes[at]);
  }
  return [code, locals.reverse()];
}

function mergeLocals(parts: Uint8Array): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(parts.length);
  for (let at = 0, front = 0, back = parts.length; front < back;) {
    const byte = (bytes[at++] = parts[front++]);
    // This runs once, mostly in the interpreter, where a call of `takesLocal` would double its time.
    if (byte <= LOCAL_TEE && byte >= LOCAL_GET && front < back) bytes[at++] = parts[--back];
  }
  return bytes;
}

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const { fromBase64 } = Uint8Array as { fromBase64?: typeof decode };
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export const unpack = async (base64: string): Promise<BufferSource> => {
  const inflated = new Response(new Response(decode(base64)).body!.pipeThrough(new DecompressionStream('deflate-raw')));
  return mergeLocals(new Uint8Array(await inflated.arrayBuffer()));
};

export const compile = (bytes: BufferSource): Promise<WebAssembly.Module> => WebAssembly.compile(bytes);
