// Records which memory is used, in order, for `resheap replay`.
import { PAGE_BYTES, Status } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkBoolean, checkInteger, checkOptions } from '../../base/checks.js';
import { MemoryError, outOfMemory } from '../../base/memory-error.js';
import { nameOf } from '../../memory/describe.js';
import { deviceRemoved } from '../../memory/failures.js';

export interface TraceOptions {
  /** The most uses to record, at 12 bytes each in the device's tables. By default 1,000,000. */
  capacity?: number;
}

const MAX_CAPACITY = 2 ** 24;

/** @internal */
export function startTrace(connection: Connection, options: TraceOptions): void {
  const { core } = connection;
  const { capacity = 1e6 } = checkOptions('options', options, ['capacity']);
  checkInteger('capacity', capacity, 1, MAX_CAPACITY);
  if (connection.removal) throw deviceRemoved(connection);
  if (core.tracePointer()) {
    throw new MemoryError('DXGI_ERROR_INVALID_CALL', 'A trace is being recorded already. Call stopTrace first.');
  }
  if (core.startTrace(capacity) === Status.Done) return;
  throw outOfMemory(
    `The device's tables have no room for a trace of ${capacity} uses. Lower the capacity, or raise maxObjects.`,
  );
}

/** @internal The block's layout is in assembly/tables/trace.ts. */
export function stopTrace(connection: Connection, options: { truncate?: boolean }): string {
  const { core, buffer } = connection;
  const { truncate = false } = checkOptions('options', options, ['truncate']);
  checkBoolean('truncate', truncate);
  if (connection.removal) throw deviceRemoved(connection);
  const pointer = core.tracePointer() >>> 0;
  const header = new Uint32Array(buffer, pointer, 2);
  const capacity = header[0],
    seen = Atomics.load(header, 1);
  // Read twice, since another thread may be stopping it too.
  const checkRunning = (): void => {
    if (!pointer || core.tracePointer() >>> 0 !== pointer) {
      throw new MemoryError('DXGI_ERROR_INVALID_CALL', 'No trace is being recorded. Call startTrace first.');
    }
  };
  checkRunning();
  if (seen > capacity && !truncate) {
    throw outOfMemory(
      `The trace is full: it holds the first ${capacity} of ${seen} uses. ` +
        'Take those with { truncate: true }, or record again with more capacity.',
    );
  }
  const uses = new Uint32Array(buffer, pointer + 8, Math.min(seen, capacity) * 3).slice();
  checkRunning();
  core.startTrace(0);

  const rows = new Map<string, string>();
  let csv = 'object,size\n';
  for (let at = 0; at < uses.length; at += 3) {
    const key = `${uses[at]} ${uses[at + 1]}`;
    if (!rows.has(key)) {
      // Names need not differ, hence the number. A letter first and no punctuation: no spreadsheet sees a formula or a
      // column.
      const name = nameOf(connection, core.recordOfIndex(uses[at]), uses[at + 1])
        ?.slice(0, 64)
        .replace(/[^\p{L}\p{N}.[\]]/gu, '_');
      rows.set(key, `o${rows.size + 1}${name ? `_${name}` : ''},${uses[at + 2] * PAGE_BYTES}\n`);
    }
    csv += rows.get(key);
  }
  return csv;
}
