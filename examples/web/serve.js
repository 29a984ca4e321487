// npm run demo:web [-- --port N] [-- --example webgpu]
import { existsSync, readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { serve } from './server.js';

const {
  values: { port, example },
} = parseArgs({ options: { port: { type: 'string', default: '8412' }, example: { type: 'string', default: 'web' } } });
const EXAMPLES = new URL('..', import.meta.url);
const pages = readdirSync(EXAMPLES).filter((name) => existsSync(new URL(`${name}/index.html`, EXAMPLES)));
if (!pages.includes(example)) {
  console.error(`--example must be one of ${pages.join(', ')}, not '${example}'.`);
  process.exit(1);
}
const directory = new URL(`${example}/`, EXAMPLES);
const { url } = await serve(directory, { port: Number(port) }).catch((error) => {
  if (error.code !== 'EADDRINUSE') throw error;
  return serve(directory);
});
console.log(`Open ${url}`);
