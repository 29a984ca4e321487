# Copies a Zarr array with Dask, with the same chunks and codecs, and prints the seconds that it took.
import os, sys, time

try:
    import dask.array, zarr
except ImportError:
    sys.exit(77)

source, target, threads = zarr.open_array(sys.argv[1]), sys.argv[2], int(sys.argv[3])
os.sync()
began = time.perf_counter()
copy = zarr.create_array(target, shape=source.shape, chunks=source.chunks, dtype=source.dtype,
                         compressors=source.compressors or None)
dask.array.store(dask.array.from_zarr(source), copy, lock=False, scheduler='threads', num_workers=threads)
if sys.argv[4] == 'true':
    os.sync()
print(time.perf_counter() - began)
