# dask-heat.py DIRECTORY ROWS COLUMNS STEPS THREADS
# One pass of 2-D heat from Zarr to Zarr, uncompressed, with a halo as deep as its steps. Prints ns per cell update.
import sys
import time

try:
    import dask.array as da
    import numpy as np
    import zarr
except ImportError:
    sys.exit(77)

directory, (rows, columns, steps, threads) = sys.argv[1], map(int, sys.argv[2:])
CHUNKS = (1024, 1024)


def advance(u):
    u = u.copy()
    for _ in range(steps):
        middle = u[1:-1, 1:-1]
        change = u[:-2, 1:-1] + u[2:, 1:-1]
        change += u[1:-1, :-2]
        change += u[1:-1, 2:]
        change -= 4 * middle
        change *= np.float32(0.1)
        middle += change
    return u


def store(array, name):
    target = zarr.create_array(f"{directory}/{name}", shape=array.shape, chunks=CHUNKS, dtype="f4", compressors=None)
    da.store(array, target, lock=False, num_workers=threads)
    return target


source = store(da.random.default_rng(1).random((rows, columns), chunks=CHUNKS, dtype="f4"), "before")
start = time.perf_counter()
result = store(da.from_zarr(source).map_overlap(advance, depth=steps, boundary="reflect", dtype="f4"), "after")
seconds = time.perf_counter() - start
assert result[:64, :64].std() < source[:64, :64].std() / 1.5
print(seconds * 1e9 / (rows * columns * steps))
