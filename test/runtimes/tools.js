import { fileURLToPath } from 'node:url';

/** Where install.sh has put Bun, Deno and Jest. */
export const TOOLS = process.env.RESHEAP_TOOLS ?? fileURLToPath(new URL('../../build/runtimes', import.meta.url));
