import { isolate } from '../html.js';

/** A place in the JSON, which names itself when it does not hold what it should. */
export class Field {
  constructor(
    private readonly value: unknown,
    private readonly path = '',
    readonly key = '',
  ) {}

  fail(problem: string): never {
    throw new Error(`${this.path || 'the file'} ${this.value === undefined ? 'is missing' : problem}`);
  }

  has(key: string): boolean {
    return this.get(key).value !== undefined;
  }

  /** What is absent has only absent members. */
  get(key: string): Field {
    if (this.value !== undefined && (typeof this.value !== 'object' || this.value === null))
      this.fail('must be an object');
    const value = (this.value as Record<string, unknown> | undefined)?.[key];
    return new Field(value, this.path ? `${this.path}.${key}` : key, isolate(key));
  }

  /** Of an object or an array, which may be absent. */
  get children(): Field[] {
    if (this.value === undefined) return [];
    if (typeof this.value !== 'object' || this.value === null) this.fail('must be an object or an array');
    return Object.keys(this.value).map((key) => this.get(key));
  }

  /** Safe to put among other words. */
  get text(): string {
    if (this.value === undefined) return '';
    return typeof this.value === 'string' ? isolate(this.value) : this.fail('must be text');
  }

  /** A user's own value, which the libraries write as text or as a number. */
  get tag(): string {
    return typeof this.value === 'number' ? String(this.value) : this.text;
  }

  count(fallback?: number): number {
    const value = this.value ?? fallback;
    return Number.isInteger(value) && (value as number) >= 0
      ? (value as number)
      : this.fail('must be a whole number, 0 or more');
  }
}
