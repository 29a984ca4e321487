// Stands in for a file server: on loopback, it serves ranges of a file of doubles in which element i is sqrt(i).
import { once } from 'node:events';
import { createServer } from 'node:http';

const MAX_RANGE_BYTES = 2 ** 24;

export async function serve(length) {
  const server = createServer((request, response) => {
    const [first, last] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range)?.slice(1).map(Number) ?? [];
    if (!(first <= last && last < length * 8 && last - first < MAX_RANGE_BYTES)) return response.writeHead(416).end();
    const begin = Math.floor(first / 8);
    const values = new Float64Array(Math.floor(last / 8) + 1 - begin).map((_, i) => Math.sqrt(begin + i));
    response.writeHead(206, { ETag: '"roots"', 'Content-Range': `bytes ${first}-${last}/${length * 8}` });
    response.end(new Uint8Array(values.buffer, first % 8, last + 1 - first));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/roots.f64`, close: () => server.close() };
}
