// A paged array's source. The device loads this module on its service thread, so reads go on while other threads block.
export default function httpSource({ url }) {
  return {
    async read(offset, target) {
      const response = await fetch(url, { headers: { Range: `bytes=${offset}-${offset + target.length - 1}` } });
      // A server that ignores Range answers 200, with the wrong bytes.
      if (response.status !== 206) throw new Error(`${url} answered ${response.status} to a range request`);
      const bytes = new Uint8Array(await response.arrayBuffer());
      target.set(bytes);
      return bytes.length;
    },
  };
}
