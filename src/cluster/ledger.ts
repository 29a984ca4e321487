// A run as the store records it. This is the only truth: the queue merely tells workers where to look.
//
//   OUT.run/run.json            what is to be computed, and the run's id
//   OUT.run/ID/R/FIELD/…        the chunks of round R, from 1
//   OUT.run/ID/R/done/BLOCK     all of that block's chunks are in place
//   OUT.run/ID/passed/R         round R is whole. Only after this is round R - 1 removed, and this itself goes last.
//
// So a job whose round has not passed once it has read its input has read it whole, and writes the one right answer.
import { type Boundary, internals } from 'resheap/grid';
import { product } from '../grid/box.js';
import { type KeyStore, type Place, within } from '../grid/formats/keys/store.js';
import type { Json } from '../grid/formats/zarr/metadata.js';
import type { Cutting } from './blocks.js';

const { placeOf, storeAt } = internals;

/** What makes two runs the same. It holds references, and never credentials. */
export interface Problem {
  readonly shape: readonly number[];
  readonly fields: Readonly<Record<string, string>>;
  readonly constants: Readonly<Record<string, string>>;
  readonly outputs: Readonly<Record<string, string>>;
  readonly precision: Readonly<Record<string, keyof typeof PRECISIONS>>;
  /** It changes with the inputs' files. */
  readonly contents: string;
  readonly kernel: { formula: string | Readonly<Record<string, string>> } | { module: string; hash: string };
  readonly radius: readonly number[];
  readonly boundaries: readonly Boundary[];
  readonly params: Record<string, unknown>;
  readonly steps: number;
}

export interface Manifest extends Cutting {
  readonly id: string;
  readonly problem: Problem;
  /** The Zarr metadata of each field between rounds, and of each output, as text. */
  readonly between: Readonly<Record<string, string>>;
  readonly last: Readonly<Record<string, string>>;
}

export const PRECISIONS = { float32: Float32Array, float64: Float64Array };

const MANIFEST = 'run.json';
const MAX_MANIFEST_BYTES = 2 ** 24;
const MARK = Uint8Array.of(1);

/** JSON that keeps NaN, the infinities, -0 and BigInts. */
export const encode = (data: unknown): string =>
  JSON.stringify(data, (_, value: unknown) => {
    if (typeof value === 'bigint') return { $bigint: String(value) };
    if (Object.is(value, -0)) return { $number: '-0' };
    return typeof value === 'number' && !Number.isFinite(value) ? { $number: String(value) } : value;
  });

export const decode = (text: string): unknown =>
  JSON.parse(text, (_, value: { $bigint?: string; $number?: string } | null) =>
    value?.$bigint ? BigInt(value.$bigint) : value?.$number ? Number(value.$number) : value,
  );

export const textOf = (document: Json): string => Buffer.from(internals.jsonBytes(document)).toString();
export const documentOf = (text: string): Json => internals.parseJson(Buffer.from(text)) as Json;

export const runFolderOf = (output: string): string => `${output}.run`;

export async function readManifest(folder: string): Promise<Manifest | undefined> {
  const found = await storeAt(placeOf(folder)).get(MANIFEST, { limit: MAX_MANIFEST_BYTES });
  return found && (decode(Buffer.from(found.bytes).toString()) as Manifest);
}

export class Ledger {
  readonly folder: string;
  readonly rounds: number;
  readonly blockCounts: number[];
  readonly blockCount: number;

  constructor(readonly manifest: Manifest) {
    const { problem, block, stepsPerRound } = manifest;
    this.folder = runFolderOf(Object.values(problem.outputs)[0]);
    this.rounds = Math.max(1, Math.ceil(problem.steps / stepsPerRound));
    this.blockCounts = problem.shape.map((size, axis) => Math.ceil(size / block[axis]));
    this.blockCount = product(this.blockCounts);
  }

  stepAfter(round: number): number {
    return Math.min(this.manifest.problem.steps, round * this.manifest.stepsPerRound);
  }

  /**
   * The last round goes where it can become the output in one step: on S3 beside the old chunks, or else to be renamed.
   */
  placeOfField(round: number, name: string): Place {
    const { id, problem } = this.manifest;
    const path = `${id}/${round}/${Object.keys(problem.fields).indexOf(name)}`;
    if (round < this.rounds) return within(placeOf(this.folder), path);
    const output = placeOf(problem.outputs[name]);
    return output.kind === 'folder' ? within(placeOf(runFolderOf(problem.outputs[name])), path) : output;
  }

  begin(): Promise<void> {
    return this.put(storeAt(placeOf(this.folder)), MANIFEST, Buffer.from(encode(this.manifest)));
  }

  async isCurrent(): Promise<boolean> {
    return (await readManifest(this.folder))?.id === this.manifest.id;
  }

  /** Whether a round is still being computed. The marks go after the manifest, so they are read before it. */
  async isOpen(round: number): Promise<boolean> {
    return !(await this.at('passed').get(String(round))) && this.isCurrent();
  }

  async lastPassed(): Promise<number> {
    return (await this.numbersIn('passed')).reduce((last, round) => Math.max(last, round), 0);
  }

  async isDone(round: number, block: number): Promise<boolean> {
    return Boolean(await this.at(`${round}/done`).get(String(block)));
  }

  doneBlocks(round: number): Promise<number[]> {
    return this.numbersIn(`${round}/done`);
  }

  markDone(round: number, block: number): Promise<void> {
    return this.put(this.at(`${round}/done`), String(block), MARK);
  }

  markPassed(round: number): Promise<void> {
    return this.put(this.at('passed'), String(round), MARK);
  }

  /** Also removes what late jobs have left of earlier rounds. */
  async removeBefore(round: number): Promise<void> {
    const names = await this.at('').list(true);
    for (const name of names) if (parseInt(name) < round) await this.at(String(parseInt(name))).clear();
  }

  /** Removes all of this run, and the folders that it leaves empty. */
  async remove(): Promise<void> {
    if (await this.isCurrent()) await storeAt(placeOf(this.folder)).delete([MANIFEST]);
    for (const output of Object.values(this.manifest.problem.outputs)) {
      const store = storeAt(placeOf(runFolderOf(output)));
      await storeAt(within(store.place, this.manifest.id)).clear();
      if (!(await store.list(true)).length) await store.clear();
    }
  }

  private at(path: string): KeyStore {
    return storeAt(within(within(placeOf(this.folder), this.manifest.id), path));
  }

  private async numbersIn(path: string): Promise<number[]> {
    return (await this.at(path).list(true)).filter((name) => /^\d+$/.test(name)).map(Number);
  }

  private async put(store: KeyStore, key: string, bytes: Uint8Array): Promise<void> {
    await store.put(key, bytes);
    await store.sync([key]);
  }
}
