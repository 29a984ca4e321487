// npm run demo:web [-- --port N] [-- --example webgpu]
import { parseArgs } from 'node:util';
import { serve } from './server.js';

const {
  values: { port, example },
} = parseArgs({ options: { port: { type: 'string', default: '8412' }, example: { type: 'string', default: 'web' } } });
const directory = new URL(`../${example}/`, import.meta.url);
const { url } = await serve(directory, { port: Number(port) }).catch((error) => {
  if (error.code !== 'EADDRINUSE') throw error;
  return serve(directory);
});
console.log(`Open ${url}`);
