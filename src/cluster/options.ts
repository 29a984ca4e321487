import type { Boundary } from 'resheap/grid';
import { checkInteger, checkObject, checkOptions } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';

/** Locations are paths or `s3://` URLs that every worker can reach; inputs may be `http(s):` too. */
export interface ClusterOptions {
  /** Valkey or Redis, such as `redis://127.0.0.1:6379`. */
  redis: string;
  /** Where each field starts from: a Zarr array or a .npy file, which is only read. */
  fields: Record<string, string>;
  constants?: Record<string, string>;
  /** Where to write each field that is wanted, as Zarr. The rounds are kept beside the first. */
  outputs: Record<string, string>;
  /** The type to compute a field in, if not its input's. */
  precision?: Record<string, 'float32' | 'float64'>;
  /** A formula, one for each field, or the `file:` URL of a module of which every worker was given a copy. */
  kernel: string | Readonly<Record<string, string>> | URL;
  radius?: number | readonly number[];
  boundary?: Boundary | readonly Boundary[];
  steps: number;
  /** Plain data. */
  params?: Record<string, unknown>;
  /** The cells of one job, before its halo. By default it follows from the grid and the number of workers. */
  block?: readonly number[];
  /** By default as many as keep the halos' work to at most a quarter. */
  stepsPerRound?: number;
  /** Stops waiting. The same call resumes the run. */
  signal?: AbortSignal;
  onProgress?: (progress: ClusterProgress) => void;
}

export interface ClusterProgress {
  /** The last step that all the cells have reached. */
  step: number;
  steps: number;
  /** From 0 to 1. */
  fraction: number;
  /** Those connected now, or undefined while the server cannot be reached. */
  workers: number | undefined;
}

export interface ClusterResult {
  step: number;
  /** The step that the run began at. */
  resumedAt: number;
  seconds: number;
  block: readonly number[];
  stepsPerRound: number;
}

/** @internal Checks all that needs no file. */
export function checkClusterOptions(options: ClusterOptions): void {
  const {
    fields,
    constants = {},
    outputs,
    precision = {},
    steps,
    stepsPerRound = 1,
  } = checkOptions('options', options, [
    'redis',
    'fields',
    'constants',
    'outputs',
    'precision',
    'kernel',
    'radius',
    'boundary',
    'steps',
    'params',
    'block',
    'stepsPerRound',
    'signal',
    'onProgress',
  ]);
  checkInteger('steps', steps, 0);
  checkInteger('stepsPerRound', stepsPerRound, 1);
  const named = Object.keys(checkObject('outputs', outputs));
  if (!named.length) throw invalidArgument('outputs must name at least one field.');
  const stray = [...named, ...Object.keys(precision)].find(
    (name) => !Object.hasOwn(checkObject('fields', fields), name),
  );
  if (stray) throw invalidArgument(`outputs and precision take the names of fields, and '${stray}' is not one.`);
  const twice = Object.keys(checkObject('constants', constants)).find((name) => Object.hasOwn(fields, name));
  if (twice) throw invalidArgument(`'${twice}' is both a field and a constant.`);
}
