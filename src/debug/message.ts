export type { DebugCallback, DebugMessage, DebugMessageId } from '../errors/debug-message.js';
