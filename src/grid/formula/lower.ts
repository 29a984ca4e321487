// Checks a formula's syntax tree, and turns it into values.
import type {
  AnyNode,
  BinaryExpression,
  CallExpression,
  Identifier,
  LogicalExpression,
  MemberExpression,
  UnaryExpression,
} from 'acorn';
import type { Operation, ValueTable } from './program.js';
import { type Source, type Span, at } from './source.js';

/** The names that a formula may use, beside the language's own. */
export interface Scope {
  readonly fields: readonly string[];
  readonly constants: readonly string[];
  readonly params: readonly string[];
  readonly axes: number;
}

/** An expression as a number, and as a condition. Only the one that is used is ever computed. */
interface Term {
  readonly value: number;
  readonly truth: number;
}

const MAX_DEPTH = 256;
const MAX_OFFSET = 65_536;

type Operators = Readonly<Partial<Record<string, Operation>>>;
const ARITHMETIC: Operators = { '+': 'add', '-': 'sub', '*': 'mul', '/': 'div' };
const EQUALITIES: Operators = { '==': 'eq', '===': 'eq', '!=': 'ne', '!==': 'ne' };
const ORDERINGS: Operators = { '<': 'lt', '>': 'gt', '<=': 'le', '>=': 'ge' };
const FUNCTIONS = ['min', 'max', 'abs', 'sqrt', 'floor'] as const;
const BUILT_IN_NAMES = ['step', 'position', 'Infinity', 'NaN'];
const INSTEAD = new Map([
  ['%', 'a - b * floor(a / b)'],
  ['&', '&&'],
  ['|', '||'],
  ['~', '!'],
  ['pow', 'x * x'],
  ['ceil', '-floor(-x)'],
  ['where', 'condition ? a : b'],
  ['minimum', 'min(a, b)'],
  ['maximum', 'max(a, b)'],
]);

const isChain = (node: AnyNode): node is BinaryExpression | LogicalExpression =>
  node.type === 'BinaryExpression' || node.type === 'LogicalExpression';
const advise = (missing: string): string => (INSTEAD.has(missing) ? ` Write ${INSTEAD.get(missing)}.` : '');

export class Lowering {
  #depth = 0;

  constructor(
    private readonly source: Source,
    private readonly scope: Scope,
    private readonly table: ValueTable,
  ) {}

  lower(node: AnyNode): Term {
    if (++this.#depth > MAX_DEPTH) this.#refuse(node, `Expressions may be nested ${MAX_DEPTH} deep.`);
    const term = this.#dispatch(node);
    this.#depth--;
    return term;
  }

  #dispatch(node: AnyNode): Term {
    if (isChain(node)) return this.#chain(node);
    switch (node.type) {
      case 'ParenthesizedExpression':
        return this.lower(node.expression);
      case 'Literal':
        if (typeof node.value === 'number') return this.#number(this.table.number(node.value));
        return this.#refuse(node, `${this.source.quote(node)} is not a number. Write one such as 1 or 0.5.`);
      case 'Identifier':
        return this.#number(this.#name(node));
      case 'MemberExpression':
        return this.#number(this.#indexed(node));
      case 'CallExpression':
        return this.#number(this.#call(node));
      case 'UnaryExpression':
        return this.#unary(node);
      case 'ConditionalExpression': {
        const [test, yes, no] = [node.test, node.consequent, node.alternate].map((part) => this.lower(part));
        return this.#number(this.table.apply('select', yes.value, no.value, test.truth));
      }
      case 'AssignmentExpression':
        return this.#refuse(
          { start: node.start, end: node.right.start },
          "A formula is the field's next value, and assigns nothing. Leave this out, or write == to compare.",
        );
      case 'SequenceExpression':
        return this.#refuse(node, "A formula has one value. Write 0.5 for a half, and { u: '...', v: '...' } for two.");
      default:
        return this.#refuse(node, 'A formula has only numbers, names, offsets, operators and functions.');
    }
  }

  /** As in JavaScript, zeros and NaN are false. */
  #number(value: number): Term {
    return { value, truth: this.table.apply('gt', this.table.apply('abs', value), this.table.number(0)) };
  }

  #condition(truth: number): Term {
    return { value: this.table.apply('and', truth, this.table.number(1)), truth };
  }

  #unary(node: UnaryExpression): Term {
    const { operator } = node;
    if (!['+', '-', '!'].includes(operator))
      this.#refuse(at(node.start, operator.length), `There is no ${operator} in formulas.${advise(operator)}`);
    const term = this.lower(node.argument);
    if (operator === '!') return this.#condition(this.table.apply('not', term.truth));
    return operator === '-' ? this.#number(this.table.apply('neg', term.value)) : term;
  }

  /** A long sum is a deep tree, so it is walked in a loop. */
  #chain(last: BinaryExpression | LogicalExpression): Term {
    const links = [last];
    for (let left: AnyNode = last.left; isChain(left); left = left.left) links.push(left);
    return links.reduceRight((left, link) => this.#link(left, link), this.lower(links.at(-1)!.left));
  }

  #link(left: Term, node: BinaryExpression | LogicalExpression): Term {
    const [{ table }, { operator }, right] = [this, node, this.lower(node.right)];
    if (operator === '&&' || operator === '||') {
      const [ifTrue, ifFalse] = operator === '&&' ? [right, left] : [left, right];
      return {
        value: table.apply('select', ifTrue.value, ifFalse.value, left.truth),
        truth: table.apply(operator === '&&' ? 'and' : 'or', left.truth, right.truth),
      };
    }
    if (ARITHMETIC[operator]) return this.#number(table.apply(ARITHMETIC[operator], left.value, right.value));
    const place = at(this.source.text.indexOf(operator, node.left.end), operator.length);
    const kind = [EQUALITIES, ORDERINGS].find((operators) => operators[operator]);
    if (!kind) return this.#refuse(place, `There is no ${operator} in formulas.${advise(operator)}`);
    // JavaScript and Python read this differently.
    if (isChain(node.left) && kind[node.left.operator])
      this.#refuse(place, `Comparisons do not chain. Write a ${node.left.operator} b && b ${operator} c.`);
    return this.#condition(table.apply(kind[operator]!, left.value, right.value));
  }

  #call({ callee, arguments: args, start, end }: CallExpression): number {
    const written = this.source.quote(callee);
    const name = written.slice(written.lastIndexOf('.') + 1);
    const op = FUNCTIONS.find((known) => known === name);
    if (!op) {
      const isFactor =
        ['Literal', 'ParenthesizedExpression'].includes(callee.type) || this.scope.params.includes(written);
      if (isFactor) this.#refuse(callee, 'Write * to multiply.');
      if (this.#isGrid(written)) this.#refuse(callee, `Offsets go in square brackets, as in ${this.#example(name)}.`);
      this.#refuse(callee, `${written} is not one of the functions: ${FUNCTIONS.join(', ')}.${advise(name)}`);
    }
    if (callee.type !== 'Identifier') this.#refuse(callee, `Write ${op}, not ${written}.`);
    const folds = op === 'min' || op === 'max';
    if (folds ? args.length < 2 : args.length !== 1)
      this.#refuse({ start, end }, `${op} takes ${folds ? 'two or more arguments' : 'one argument'}.`);
    const values = args.map((arg) => this.lower(arg).value);
    return folds ? values.reduce((a, b) => this.table.apply(op, a, b)) : this.table.apply(op, values[0]);
  }

  #name(node: Identifier): number {
    const [{ name }, { table, scope }] = [node, this];
    this.#checkKnown(node);
    if (this.#isGrid(name)) return table.add({ op: 'read', grid: name, offsets: Array(scope.axes).fill(0) });
    if (scope.params.includes(name)) return table.add({ op: 'param', name });
    if (name === 'position') this.#refuse(node, this.#positionAdvice());
    return name === 'step' ? table.add({ op: 'step' }) : table.number(Number(name));
  }

  #indexed(node: MemberExpression): number {
    const { object, property } = node;
    if (!node.computed) {
      const name = this.source.quote(property);
      const isKnown = this.#isGrid(name) || this.scope.params.includes(name);
      this.#refuse(node, `Names have no dots. Write ${name}${isKnown ? '' : ', and give its value in params'}.`);
    }
    if (object.type !== 'Identifier') {
      const grid = object.type === 'MemberExpression' ? this.source.quote(object).split('[')[0] : this.source.field;
      return this.#refuse(node, `Write a grid's name and one pair of brackets, as in ${this.#example(grid)}.`);
    }
    const [{ name }, { axes }] = [object, this.scope];
    this.#checkKnown(object);
    const indices = property.type === 'SequenceExpression' ? property.expressions : [property];
    if (!this.#isGrid(name)) {
      if (name !== 'position') this.#refuse(node, `'${name}' is one number, and takes no offsets.`);
      const axis = wholeNumberOf(property);
      if (axis === undefined || axis < 0 || axis >= axes) return this.#refuse(property, this.#positionAdvice());
      return this.table.add({ op: 'position', axis });
    }
    const offsets = indices.map((index) => {
      const offset = wholeNumberOf(index);
      if (offset === undefined)
        this.#refuse(index, `An offset is a whole number of cells from this one, as in ${this.#example(name)}.`);
      if (Math.abs(offset) > MAX_OFFSET) this.#refuse(index, `An offset may be up to ${MAX_OFFSET} cells.`);
      return offset;
    });
    if (offsets.length !== axes) {
      const needs = axes === 1 ? '1 axis, so it takes 1 offset' : `${axes} axes, so it takes ${axes} offsets`;
      this.#refuse(node, `'${name}' has ${needs}, not ${offsets.length}, as in ${this.#example(name)}.`);
    }
    return this.table.add({ op: 'read', grid: name, offsets });
  }

  /** A name must have exactly one meaning. */
  #checkKnown(node: Identifier): void {
    const [{ name }, { fields, constants, params }] = [node, this.scope];
    const kinds = { 'a field': fields, 'a constant': constants, 'a param': params, 'built in': BUILT_IN_NAMES };
    const meanings = Object.entries(kinds).flatMap(([kind, names]) => (names.includes(name) ? [kind] : []));
    if (meanings.length > 1) this.#refuse(node, `'${name}' is both ${meanings.join(' and ')}. Rename yours.`);
    if (meanings.length) return;
    if (FUNCTIONS.some((known) => known === name)) this.#refuse(node, `${name} is a function. Write ${name}(...).`);
    const known = [...fields, ...constants, ...params, 'step', 'position[axis]'].join(', ');
    this.#refuse(node, `'${name}' is unknown. Give it in params, or as a field or constant. The names are: ${known}.`);
  }

  #isGrid(name: string): boolean {
    return this.scope.fields.includes(name) || this.scope.constants.includes(name);
  }

  #example(grid: string): string {
    return `${grid}[-1${',0'.repeat(this.scope.axes - 1)}]`;
  }

  #positionAdvice(): string {
    const last = this.scope.axes - 1;
    return `Write position[0]${last ? ` to position[${last}]` : ''} for the cell's coordinate on an axis.`;
  }

  #refuse(span: Span, message: string): never {
    throw this.source.mistake(span, message);
  }
}

function wholeNumberOf(node: AnyNode): number | undefined {
  const isSigned = node.type === 'UnaryExpression' && (node.operator === '-' || node.operator === '+');
  const digits = isSigned ? node.argument : node;
  if (digits.type !== 'Literal' || !Number.isInteger(digits.value)) return undefined;
  return isSigned && node.operator === '-' ? 0 - (digits.value as number) : (digits.value as number);
}
