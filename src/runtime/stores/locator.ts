import { platform } from '#platform';
import type { FileTicket, PageStore } from '../platform/platform.js';
import { memoryStore } from './memory-store.js';
import type { ModuleTicket } from './module-store.js';

/** How any thread reaches a store or a paged array's backing. */
export type Ticket = FileTicket | ModuleTicket | { readonly type: 'memory'; readonly buffers: readonly ArrayBufferLike[] };

/** What a paged array keeps as its description. */
export interface ArrayDetail {
  readonly type: string;
  /** Where its first byte lies in the backing. */
  readonly offset: number;
  readonly backing?: Ticket;
}

export function isRemote(ticket: Ticket): boolean {
  return ticket.type === 'module' || (ticket.type === 'file' && ticket.isRemote);
}

export type OpenTicket = (ticket: Ticket, isDeviceStore: boolean) => PageStore | Promise<PageStore>;

/** Opens what is not a module. The core gives remote work only to the service thread, which adds those. */
export const openLocalTicket: OpenTicket = (ticket) =>
  ticket.type === 'memory' ? memoryStore(ticket.buffers) : platform.openTicket(ticket as FileTicket);
