# Writes arrays with NumPy and zarr-python into the working directory, and prints what they read back.
import hashlib, itertools, json, warnings
import numcodecs as nc, numpy as np, zarr
from zarr import codecs as zc
from zarr.codecs import numcodecs as wrapped

warnings.simplefilter('ignore')
random, expected = np.random.default_rng(1), {}
TYPES = 'b1 i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8'.split()


def sample(shape, dtype):
    # Runs, repeats from near and far, and noise, so that every kind of match is used.
    i = np.arange(int(np.prod(shape)))
    noise = random.integers(0, 100, 11003)[i % 11003]
    values = np.choose(i // 700 % 3, [i % 7, noise, i // 300]).reshape(shape)
    return (values / 3 if np.dtype(dtype).kind == 'f' else values).astype(dtype)


def note(name, cells, writable=True):
    cells = np.atleast_1d(cells)
    little = np.ascontiguousarray(cells, cells.dtype.newbyteorder('<'))
    expected[name] = dict(shape=cells.shape, dtype=cells.dtype.name, sha256=hashlib.sha256(little).hexdigest(),
                          writable=writable and cells.dtype.name not in ('bool', 'float16'))


def npy(name, cells, version=None):
    with open(name + '.npy', 'wb') as file:
        np.lib.format.write_array(file, cells, version)
    note(name + '.npy', cells)


def array(name, dtype, shape=(130, 171), chunks=(100, 96), writable=True, **options):
    z = zarr.create_array(name + '.zarr', shape=shape, chunks=chunks, dtype=dtype, **options)
    # The last chunks stay missing.
    part = tuple(slice(0, size if axis else chunks[0]) for axis, size in enumerate(shape))
    z[part] = sample(shape, dtype)[part]
    note(name + '.zarr', z[...], writable)


for index, (code, (end, sign), order) in enumerate(itertools.product(TYPES, zip('lb', '<>'), 'CF')):
    npy(f'{code}{end}{order}', np.array(sample((5, 37, 11), sign + code), order=order), (1 + index % 3, 0))
    array(f'v2-{code}{end}{order}', sign + code, (9, 7, 5), (4, 7, 3), zarr_format=2, order=order, fill_value=1)
npy('halves', np.arange(65536, dtype='u2').view('f2'))
npy('scalar', np.array(2.5))
npy('prime-rows', sample((2, 1009, 211), 'f4'))
npy('tall-fortran', np.asfortranarray(sample((9001, 70), 'f4')))

for name, shuffle, code in itertools.product(nc.blosc.list_compressors(), (0, 1, 2), ('u1', 'i2', 'f4', 'f8')):
    array(f'blosc-{name}-{shuffle}-{code}', code, zarr_format=2, compressors=nc.Blosc(name, 9, shuffle))
for name, size in itertools.product(('lz4', 'zstd', 'blosclz'), (0, 1000, 4096)):
    array(f'blocks-{name}-{size}', 'f4', (700, 431), (601, 431), zarr_format=2, compressors=nc.Blosc(name, 5, 1 + size % 3 % 2, size))
for codec in nc.LZ4(), nc.Zlib(), nc.GZip(), nc.Zstd(checksum=True):
    array(f'v2-{codec.codec_id}', 'i4', zarr_format=2, compressors=codec, chunk_key_encoding=dict(name='v2', separator='/'))
for index, (code, writable, *filters) in enumerate([
    ('>i4', True, nc.Delta('>i4'), nc.Shuffle(4), nc.CRC32()),
    ('i8', False, nc.Delta('i8', 'i2')),
    ('f4', False, nc.Delta('f4')),
    ('f4', False, nc.FixedScaleOffset(-3.3, 7.1, 'f4', 'u2')),
    ('f8', False, nc.FixedScaleOffset(0.1, 3.3, 'f8', 'f4')),
    ('f8', False, nc.Quantize(1, 'f8', 'f2')),
    ('f8', False, nc.AsType('f4', 'f8')),
    ('f4', False, nc.BitRound(5)),
    ('b1', False, nc.PackBits()),
]):
    array(f'filter-{index}', code, zarr_format=2, filters=filters, writable=writable)

for code, fill in zip(TYPES, (True, -128, 255, -5, 9, -7, 2**32 - 1, -2**63, 2**64 - 1, 0.1, np.nan, -np.inf)):
    array(f'v3-{code}', code, fill_value=fill)
turn = zc.TransposeCodec(order=(1, 2, 0))
inner = zc.ShardingCodec(chunk_shape=(2, 3, 2), index_location='start')
for name, options in dict(
    transposed=dict(filters=[turn], serializer=zc.BytesCodec(endian='big'), compressors=[zc.GzipCodec(), zc.Crc32cCodec()]),
    sharded=dict(shards=(8, 12, 8), filters=[turn], compressors=zc.BloscCodec(shuffle='bitshuffle')),
    indexFirst=dict(serializer=inner, compressors=None),
    nested=dict(shards=(8, 12, 8), serializer=inner, compressors=None),
    packedShards=dict(serializer=inner, compressors=zc.ZstdCodec()),
    delta=dict(filters=[wrapped.Delta(dtype='<i4')], compressors=[wrapped.Shuffle(elementsize=4), wrapped.LZ4()]),
).items():
    array(f'v3-{name}', 'i4', (19, 14, 9), (4, 6, 4), fill_value=3, **options)
for version in 2, 3:
    array(f'scalar-{version}', 'f8', (), (), zarr_format=version, fill_value=7)

print(json.dumps(expected))
