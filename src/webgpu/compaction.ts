// Joins the holes of a heap by copies on the GPU. A block's own `defragment` would also move what frames are using.
import { type Entry, bytesOf } from './entry.js';
import { type Heap, bind } from './heaps.js';

const startOf = (entry: Entry): number => entry.binding!.offset;

/** The neighbours [first, end) with the fewest bytes, none of them fixed, that have `size` free bytes around them. */
function findRun(
  entries: readonly Entry[],
  gaps: readonly number[],
  size: number,
  isFixed: (entry: Entry) => boolean,
): [first: number, end: number] | undefined {
  let best: [number, number] | undefined;
  for (let first = 0, end = 1, free = gaps[0], bytes = 0, fewest = Infinity; end <= entries.length; end++) {
    if (isFixed(entries[end - 1])) [first, free, bytes] = [end, 0, 0];
    else bytes += entries[end - 1].size;
    for (free += gaps[end]; first < end && free >= size; first++) {
      if (bytes < fewest) [best, fewest] = [[first, end], bytes];
      free -= gaps[first];
      bytes -= entries[first].size;
    }
  }
  return best;
}

/** An empty block hands out its bytes in order, so it can be told any layout. */
function layOut(heap: Heap, entries: readonly Entry[], gaps: readonly number[]): void {
  const { block } = heap;
  const fillers: number[] = [];
  block.clear();
  entries.forEach((entry, index) => {
    if (gaps[index]) fillers.push(block.allocate(gaps[index]));
    bind(entry, heap, block.allocate(entry.size));
  });
  for (const filler of fillers) block.free(filler);
}

/** Makes a hole of `size` bytes if it can, and returns the bytes that it moved. */
export function compact(
  gpu: GPUDevice,
  heap: Heap,
  scratch: GPUBuffer,
  size: number,
  isFixed: (entry: Entry) => boolean,
): number {
  const entries = [...heap.entries].sort((a, b) => startOf(a) - startOf(b));
  const starts = [...entries.map(startOf), heap.block.size];
  const gaps = starts.map((start, index) => start - (index && starts[index - 1] + entries[index - 1].size));
  const run = findRun(entries, gaps, size, isFixed);
  if (!run) return 0;
  const [first, end] = run;
  for (let index = first; index < end; index++) {
    gaps[end] += gaps[index];
    gaps[index] = 0;
  }
  layOut(heap, entries, gaps);

  // WebGPU cannot copy within one buffer. All go downwards, lowest first, so none lands on bytes that are yet to go.
  const encoder = gpu.createCommandEncoder();
  for (let index = first; index < end; index++) {
    for (let done = 0; done < entries[index].size; done += scratch.size) {
      const length = Math.min(scratch.size, entries[index].size - done);
      encoder.copyBufferToBuffer(heap.buffer, starts[index] + done, scratch, 0, length);
      encoder.copyBufferToBuffer(scratch, 0, heap.buffer, startOf(entries[index]) + done, length);
    }
  }
  gpu.queue.submit([encoder.finish()]);
  return bytesOf(entries.slice(first, end));
}
