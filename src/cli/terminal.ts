// What a long command shows, and how it is interrupted.
import { constants } from 'node:os';
import { SingleBar } from 'cli-progress';
import type { Device } from 'resheap';
import type { StencilProgress } from 'resheap/grid';
import { formatBytes } from '../base/units.js';

export const print = (label: string, text: string): void => console.log(`${label.padEnd(12)}${text}`);

/** Such as `256 MiB: 4.0x the budget of 64 MiB`. */
export function describeFit(bytes: number, budget: number): string {
  const fit = bytes < budget ? 'within' : `${(bytes / budget).toFixed(1)}x`;
  return `${formatBytes(bytes)}: ${fit} the budget of ${formatBytes(budget)}`;
}

export function printMemory(device: Device, contents: string): void {
  const { bytesPagedIn, bytesPagedOut, peakBytesInMemory } = device.stats();
  print('Paged', `${formatBytes(bytesPagedIn)} in, ${formatBytes(bytesPagedOut)} out`);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  print(
    'Peak memory',
    `${formatBytes(peakBytes)} for the process, ${formatBytes(peakBytesInMemory)} of it ${contents}`,
  );
}

/** Shows a bar while `work` runs, if stderr is a terminal. */
export async function withProgress<T>(
  label: string,
  work: (onProgress: (progress: Pick<StencilProgress, 'fraction' | 'step' | 'steps'>) => void) => Promise<T>,
): Promise<T> {
  // With linewrap left on, Ctrl-C leaves the terminal as it was.
  const style = { barCompleteChar: '█', barIncompleteChar: '░', barsize: 24, clearOnComplete: true, linewrap: true };
  const format = `${label.padEnd(12)}{bar} {percentage}%{place}, {eta_formatted} left`;
  const bar = new SingleBar({ format, etaBuffer: 300, ...style });
  bar.start(1, 0, { place: '' });
  try {
    return await work(({ fraction, step, steps }) => bar.update(fraction, { place: `, step ${step} of ${steps}` }));
  } finally {
    bar.stop();
  }
}

/** While this is set, a signal goes to it. */
let saving: AbortController | undefined;

function exit(signal: NodeJS.Signals, advice: string): never {
  console.error(`${process.stderr.isTTY ? '\n' : ''}resheap: Stopped by ${signal}.${advice}`);
  process.exit(128 + constants.signals[signal]);
}

/** Ctrl-C ends the process at once: a checkpoint needs no more, and nothing else of the run is kept. */
export function exitOnSignals(advice = ''): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.on(signal, () =>
      saving && !saving.signal.aborted ? saving.abort([signal, advice]) : exit(signal, advice),
    );
}

/** Except that a save first removes what it has written. */
export async function whileSaving(save: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const { signal } = (saving = new AbortController());
  await save(signal).finally(() => {
    saving = undefined;
    if (signal.aborted) exit(...(signal.reason as Parameters<typeof exit>));
  });
}
