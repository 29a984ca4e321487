import type { DebugMessage } from './debug-message.js';
import type { QueueFault } from './queue-fault.js';

const HRESULTS = {
  E_INVALIDARG: 0x80070057,
  E_OUTOFMEMORY: 0x8007000e,
  E_FAIL: 0x80004005,
  E_NOTIMPL: 0x80004001,
  E_ABORT: 0x80004004,
  DXGI_ERROR_INVALID_CALL: 0x887a0001,
  DXGI_ERROR_DEVICE_REMOVED: 0x887a0005,
  DXGI_ERROR_DEVICE_HUNG: 0x887a0006,
  DXGI_ERROR_WAS_STILL_DRAWING: 0x887a000a,
  DXGI_ERROR_WAIT_TIMEOUT: 0x887a0027,
} as const;

/** The name of the HRESULT that Direct3D 12 would return. */
export type MemoryErrorCode = keyof typeof HRESULTS;

/** What every failed call throws. The call has changed nothing. */
export class MemoryError extends Error {
  override readonly name = 'MemoryError';
  readonly code: MemoryErrorCode;
  /** The numeric value of `code`, unsigned. */
  readonly hresult: number;
  /** On a `removedReason`, what a queue did to remove the device. */
  declare readonly fault?: QueueFault;
  /**
   * What the debug layer found, if that is why it was thrown. Such a call may have been carried out: an `unmap` still
   * unmaps.
   */
  declare readonly debugMessage?: DebugMessage;

  constructor(code: MemoryErrorCode, message: string, options?: ErrorOptions) {
    // The library's own frames may fill the usual ten, and hide the caller's.
    const limit = Error.stackTraceLimit;
    if (limit) Reflect.set(Error, 'stackTraceLimit', limit + 20);
    super(message, options);
    if (limit) Reflect.set(Error, 'stackTraceLimit', limit);
    this.code = code;
    this.hresult = HRESULTS[code];
  }
}

export function invalidArgument(message: string, options?: ErrorOptions): MemoryError {
  return new MemoryError('E_INVALIDARG', message, options);
}

export function outOfMemory(message: string, options?: ErrorOptions): MemoryError {
  return new MemoryError('E_OUTOFMEMORY', message, options);
}
