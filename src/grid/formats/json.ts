// JSON as Python writes it: with bare NaN and Infinity, and with integers of any size, which become BigInts.

const MARK = '\0resheap ';
const QUOTED_MARK = JSON.stringify(MARK).slice(0, -1);
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|-?\d[\d.eE+-]*/gs;
const isInteger = (token: string): boolean => /^-?\d{1,40}$/.test(token);

export function parseJson(bytes: Uint8Array): unknown {
  const text = new TextDecoder().decode(bytes).replace(TOKENS, (token) => {
    const isSpecial = /^-?[NI]/.test(token) || (isInteger(token) && !Number.isSafeInteger(Number(token)));
    return isSpecial ? `${QUOTED_MARK}${token}"` : token;
  });
  return JSON.parse(text, (_, value: unknown) => {
    if (typeof value !== 'string' || !value.startsWith(MARK)) return value;
    const token = value.slice(MARK.length);
    return isInteger(token) ? BigInt(token) : Number(token);
  });
}

export function jsonText(document: unknown): string {
  const mark = (_: string, value: unknown): unknown => {
    if (Object.is(value, -0)) return `${MARK}-0.0`;
    return typeof value === 'bigint' || (typeof value === 'number' && !isFinite(value)) ? MARK + value : value;
  };
  return JSON.stringify(document, mark, 2).replace(TOKENS, (token) =>
    token.startsWith(QUOTED_MARK) ? token.slice(QUOTED_MARK.length, -1) : token,
  );
}

export const jsonBytes = (document: unknown): Uint8Array => new TextEncoder().encode(jsonText(document));
