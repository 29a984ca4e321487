import type * as Acorn from 'acorn';
import { type MemoryError, invalidArgument } from '../../base/memory-error.js';

const MAX_LENGTH = 32_768;
/** The parser recurses at each operator. The signs of offsets do not count. */
const MAX_OPERATORS = 2048;
const MAX_BRACKETS = 64;
/** How much of a long line a message shows on each side of the mistake. */
const CONTEXT = 40;

/** What a paper or a word processor has, and what to type for it. */
const LOOKALIKES: readonly [RegExp, string][] = [
  [/[\u2010-\u2015\u2212]/, '-'],
  [/[\u00b7\u00d7\u2217\u22c5]/, '*'],
  [/[\u00f7\u2215]/, '/'],
  [/\u2264/, '<='],
  [/\u2265/, '>='],
  [/\u2260/, '!='],
  [/\u221a/, 'sqrt(x)'],
  [/\u00b2/, 'x * x'],
];

const WORDS = new Map([
  ['and', 'Write && for and.'],
  ['or', 'Write || for or.'],
  ['not', 'Write ! for not.'],
  ['if', 'Write condition ? a : b.'],
]);

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The text of one field's formula. */
export class Source {
  constructor(
    readonly field: string,
    readonly text: string,
  ) {}

  /** The text at `span`, cut short if it is too long for a message. */
  quote({ start, end }: Span): string {
    return end - start > CONTEXT ? `${this.text.slice(start, start + CONTEXT)}...` : this.text.slice(start, end);
  }

  /** An error that shows the line, with carets under `span`. */
  mistake({ start, end }: Span, message: string): MemoryError {
    const linesBefore = this.text.slice(0, start).split(/\r\n?|\n/);
    const [before, [after]] = [linesBefore.at(-1)!, this.text.slice(start).split(/[\r\n]/, 1)];
    const place = `${linesBefore.length > 1 ? `line ${linesBefore.length}, ` : ''}column ${before.length + 1}`;
    const left = before.length > CONTEXT ? `...${before.slice(-CONTEXT)}` : before;
    const right = after.length > CONTEXT ? `${after.slice(0, CONTEXT)}...` : after;
    const carets = '^'.repeat(Math.max(1, Math.min(end - start, after.length, CONTEXT)));
    const picture = `  ${(left + right).replace(/\p{Cc}/gu, ' ')}\n  ${' '.repeat(left.length)}${carets}`;
    return invalidArgument(`In the formula for '${this.field}', at ${place}: ${message}\n${picture}`);
  }

  /** Reads the text as one JavaScript expression. */
  parse({ parse, tokTypes }: typeof Acorn): Acorn.Expression {
    if (this.text.length > MAX_LENGTH) {
      const message = `A formula may have ${MAX_LENGTH} characters, and this one has ${this.text.length}.`;
      throw this.mistake(at(MAX_LENGTH), message);
    }
    const open: Acorn.Token[] = [];
    let operators = 0;
    const onToken = (token: Acorn.Token): void => {
      const { type } = token;
      if (type === tokTypes.parenL || type === tokTypes.bracketL) open.push(token);
      if (type === tokTypes.parenR || type === tokTypes.bracketR) open.pop();
      if (open.length > MAX_BRACKETS) throw this.mistake(token, `Brackets may be nested ${MAX_BRACKETS} deep.`);
      const isOperator = /^[-+*/<>=!&|?]/.test(this.text[token.start] ?? '') && open.at(-1)?.type !== tokTypes.bracketL;
      if (isOperator && ++operators > MAX_OPERATORS)
        throw this.mistake(token, `A formula may have ${MAX_OPERATORS} operators.`);
      if (type === tokTypes.starstar || type === tokTypes.bitwiseXOR)
        throw this.mistake(token, 'There are no powers. Write x * x for a square, or sqrt(x) for a root.');
    };
    const onComment = (isBlock: boolean, _text: string, start: number): void => {
      // Python's floor division would silently hide the rest of the line.
      if (!isBlock) throw this.mistake(at(start, 2), 'Write floor(a / b) to divide, or /* ... */ for a comment.');
    };

    let statements: Acorn.Program['body'];
    try {
      // A module is strict, so 010 is refused rather than read as 8.
      const options = { ecmaVersion: 2022, sourceType: 'module', preserveParens: true, onToken, onComment } as const;
      statements = parse(this.text, options).body;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      throw this.#explain(error as SyntaxError & { pos: number }, open.at(-1));
    }
    const [first, second] = statements;
    if (!first) throw this.mistake(at(0), `It is empty. Write ${this.field} to leave the field as it is.`);
    if (first.type === 'ExpressionStatement' && !second) return first.expression;
    const extra = first.type === 'ExpressionStatement' ? second : first;
    throw this.mistake(extra, "A formula is one expression, the field's next value, with no statements.");
  }

  #explain({ pos, message }: SyntaxError & { pos: number }, unclosed?: Span): MemoryError {
    const [token] = this.text.slice(pos).match(/^(?:[\w.]+|\S)/u) ?? [''];
    if (!token && unclosed) return this.mistake(unclosed, 'This bracket is never closed.');
    if (!token) return this.mistake(at(pos), 'It ends too soon.');
    const meant = LOOKALIKES.find(([pattern]) => pattern.test(token))?.[1];
    const word = WORDS.get(token) ?? WORDS.get(this.text.slice(0, pos).match(/(\w{1,4})\s{1,9}$/)?.[1] ?? '');
    const lacksOperator = /^\w/.test(token) && /[\w)\]]$/.test(this.text.slice(0, pos).trimEnd());
    const reason = message.replace(/ \(\d+:\d+\)$/, '').replace('Unexpected token', `Unexpected '${token}'`);
    const advice = meant ? `Write ${meant} in plain ASCII.` : (word ?? (lacksOperator && 'Write * to multiply.'));
    return this.mistake(at(pos, token.length), advice ? `${reason}. ${advice}` : `${reason}.`);
  }
}

export const at = (start: number, length = 1): Span => ({ start, end: start + length });
