// Formats that are not read, by their first bytes, and how to get a grid out of each.

const BY_XARRAY = "xarray.open_dataset(path).to_zarr('out.zarr') in Python";
const BY_TIFFFILE = "numpy.save('out.npy', tifffile.imread(path)) in Python, or gdal_translate -of Zarr";
const BY_H5PY = `numpy.save('out.npy', h5py.File(path)[name]) or ${BY_XARRAY}`;

const FORMATS: readonly (readonly [signatures: string[], name: string, remedy: string])[] = [
  [['II*\0', 'MM\0*', 'II+\0', 'MM\0+'], 'a TIFF file', `Convert it with ${BY_TIFFFILE}`],
  [['CDF\x01', 'CDF\x02', 'CDF\x05'], 'a NetCDF file', `Convert it with ${BY_XARRAY}`],
  [['\x89HDF\r\n'], 'an HDF5 or NetCDF-4 file', `Convert it with ${BY_H5PY}`],
  [['PK\x03\x04', 'PK\x05\x06'], 'a .npz or another ZIP archive', 'Unzip it: a .npz holds a .npy for each array'],
  [['\x1f\x8b\x08'], 'compressed with gzip', 'Unpack it with gunzip'],
  [['GRIB'], 'a GRIB file', `Convert it with ${BY_XARRAY}`],
  [['\x89PNG'], 'a PNG image', "Convert it with numpy.save('out.npy', PIL.Image.open(path)) in Python"],
];

export function describeForeign(head: string): string | undefined {
  const [, name, remedy] = FORMATS.find(([signatures]) => signatures.some((one) => head.startsWith(one))) ?? [];
  return name && `it is ${name}, and only .npy, Zarr and raw files can be opened. ${remedy}`;
}
