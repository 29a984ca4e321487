// Whether a blob can be read on another thread. Node lets a slice of a blob from `openAsBlob` be cloned, or a blob or
// file made of one, and aborts the process when another thread reads it. Nothing public tells such a blob apart, but
// Node's own reader answers at once only for bytes that are in memory.

interface NodeReader {
  /** A status above 0 says that more may follow. */
  pull(answer: (status: number) => void): void;
}

/** The reader copies what it reads. */
const PROBE_BYTES = 2 ** 20;

/** It reads to the end in any case, so that a file is closed. */
function endsAtOnce(reader: NodeReader): boolean {
  for (;;) {
    const answer: { status?: number; isLate?: boolean } = {};
    reader.pull((status) => {
      answer.status = status;
      if (answer.isLate && status > 0) queueMicrotask(() => endsAtOnce(reader));
    });
    answer.isLate = true;
    if (answer.status === undefined || answer.status <= 0) return answer.status === 0;
  }
}

function isInMemory(blob: Blob): boolean {
  const key = Object.getOwnPropertySymbols(blob).find(({ description }) => description === 'kHandle');
  for (let at = 0; key && at < blob.size; at += PROBE_BYTES) {
    const handle = Reflect.get(blob.slice(at, at + PROBE_BYTES), key) as { getReader(): NodeReader };
    if (!endsAtOnce(handle.getReader())) return false;
  }
  return true;
}

export function canTravel(blob: Blob): boolean {
  try {
    return structuredClone(blob).size === blob.size && isInMemory(blob);
  } catch {
    return false;
  }
}
