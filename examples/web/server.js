// A small development server on loopback. It bundles each script as it is requested, so that workers can import
// packages too.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import sirv from 'sirv';

/** Without these two, a page cannot share memory with its workers. */
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

async function bundle(path, plugins) {
  // The project's tsconfig would lead 'resheap' to the sources, and pages are meant to use the built package.
  const options = { bundle: true, format: 'esm', target: 'es2022', write: false, tsconfigRaw: {} };
  return (await build({ entryPoints: [path], plugins, ...options })).outputFiles[0].contents;
}

/** Serves the directory at the file URL `directory`. By default it takes any free port. `plugins` are esbuild's. */
export async function serve(directory, { headers = ISOLATION, port = 0, plugins } = {}) {
  const root = fileURLToPath(directory);
  const files = sirv(root, { dev: true });
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    const script = /^(\/[\w-]+)+\.js$/.test(request.url) && join(root, request.url);
    if (!script || !existsSync(script)) return files(request, response);
    bundle(script, plugins).then(
      (code) => response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(code),
      (error) => response.writeHead(500, { 'Content-Type': 'text/plain' }).end(error.message),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
