/** The class of a format, which decides how its texels are grouped and where it may be used. */
export type FormatKind =
  | 'unknown'
  | 'plain'
  | 'depth'
  | 'depth-stencil'
  | 'block-compressed'
  | 'planar-video'
  | 'packed-422'
  | 'palette'
  | 'bitmap';

export type PlaneRow = readonly [copyFormat: Format, subsampleX?: number, subsampleY?: number];

/**
 * Formats that are alike, and have consecutive `DXGI_FORMAT` numbers. Their family is the first of them, unless one is
 * given.
 */
export type FormatRow = readonly [
  firstValue: number,
  kind: FormatKind,
  bytesPerBlockOrPlanes: number | readonly PlaneRow[],
  names: readonly Format[],
  family?: Format,
];

/** Each is a `FormatRow`. */
export const FORMAT_TABLE = [
  [0, 'unknown', 0, ['UNKNOWN']],
  [1, 'plain', 16, ['R32G32B32A32_TYPELESS', 'R32G32B32A32_FLOAT', 'R32G32B32A32_UINT', 'R32G32B32A32_SINT']],
  [5, 'plain', 12, ['R32G32B32_TYPELESS', 'R32G32B32_FLOAT', 'R32G32B32_UINT', 'R32G32B32_SINT']],
  [
    9,
    'plain',
    8,
    [
      'R16G16B16A16_TYPELESS',
      'R16G16B16A16_FLOAT',
      'R16G16B16A16_UNORM',
      'R16G16B16A16_UINT',
      'R16G16B16A16_SNORM',
      'R16G16B16A16_SINT',
    ],
  ],
  [15, 'plain', 8, ['R32G32_TYPELESS', 'R32G32_FLOAT', 'R32G32_UINT', 'R32G32_SINT']],
  [
    19,
    'depth-stencil',
    [['R32_TYPELESS'], ['R8_TYPELESS']],
    ['R32G8X24_TYPELESS', 'D32_FLOAT_S8X24_UINT', 'R32_FLOAT_X8X24_TYPELESS', 'X32_TYPELESS_G8X24_UINT'],
  ],
  [23, 'plain', 4, ['R10G10B10A2_TYPELESS', 'R10G10B10A2_UNORM', 'R10G10B10A2_UINT']],
  [26, 'plain', 4, ['R11G11B10_FLOAT']],
  [
    27,
    'plain',
    4,
    ['R8G8B8A8_TYPELESS', 'R8G8B8A8_UNORM', 'R8G8B8A8_UNORM_SRGB', 'R8G8B8A8_UINT', 'R8G8B8A8_SNORM', 'R8G8B8A8_SINT'],
  ],
  [33, 'plain', 4, ['R16G16_TYPELESS', 'R16G16_FLOAT', 'R16G16_UNORM', 'R16G16_UINT', 'R16G16_SNORM', 'R16G16_SINT']],
  [39, 'plain', 4, ['R32_TYPELESS']],
  [40, 'depth', 4, ['D32_FLOAT'], 'R32_TYPELESS'],
  [41, 'plain', 4, ['R32_FLOAT', 'R32_UINT', 'R32_SINT'], 'R32_TYPELESS'],
  [
    44,
    'depth-stencil',
    [['R32_TYPELESS'], ['R8_TYPELESS']],
    ['R24G8_TYPELESS', 'D24_UNORM_S8_UINT', 'R24_UNORM_X8_TYPELESS', 'X24_TYPELESS_G8_UINT'],
  ],
  [48, 'plain', 2, ['R8G8_TYPELESS', 'R8G8_UNORM', 'R8G8_UINT', 'R8G8_SNORM', 'R8G8_SINT']],
  [53, 'plain', 2, ['R16_TYPELESS', 'R16_FLOAT']],
  [55, 'depth', 2, ['D16_UNORM'], 'R16_TYPELESS'],
  [56, 'plain', 2, ['R16_UNORM', 'R16_UINT', 'R16_SNORM', 'R16_SINT'], 'R16_TYPELESS'],
  [60, 'plain', 1, ['R8_TYPELESS', 'R8_UNORM', 'R8_UINT', 'R8_SNORM', 'R8_SINT']],
  [65, 'plain', 1, ['A8_UNORM']],
  [66, 'bitmap', 1, ['R1_UNORM']],
  [67, 'plain', 4, ['R9G9B9E5_SHAREDEXP']],
  [68, 'packed-422', 4, ['R8G8_B8G8_UNORM']],
  [69, 'packed-422', 4, ['G8R8_G8B8_UNORM']],
  [70, 'block-compressed', 8, ['BC1_TYPELESS', 'BC1_UNORM', 'BC1_UNORM_SRGB']],
  [73, 'block-compressed', 16, ['BC2_TYPELESS', 'BC2_UNORM', 'BC2_UNORM_SRGB']],
  [76, 'block-compressed', 16, ['BC3_TYPELESS', 'BC3_UNORM', 'BC3_UNORM_SRGB']],
  [79, 'block-compressed', 8, ['BC4_TYPELESS', 'BC4_UNORM', 'BC4_SNORM']],
  [82, 'block-compressed', 16, ['BC5_TYPELESS', 'BC5_UNORM', 'BC5_SNORM']],
  [85, 'plain', 2, ['B5G6R5_UNORM']],
  [86, 'plain', 2, ['B5G5R5A1_UNORM']],
  [87, 'plain', 4, ['B8G8R8A8_UNORM'], 'B8G8R8A8_TYPELESS'],
  [88, 'plain', 4, ['B8G8R8X8_UNORM'], 'B8G8R8X8_TYPELESS'],
  [89, 'plain', 4, ['R10G10B10_XR_BIAS_A2_UNORM'], 'R10G10B10A2_TYPELESS'],
  [90, 'plain', 4, ['B8G8R8A8_TYPELESS', 'B8G8R8A8_UNORM_SRGB']],
  [92, 'plain', 4, ['B8G8R8X8_TYPELESS', 'B8G8R8X8_UNORM_SRGB']],
  [94, 'block-compressed', 16, ['BC6H_TYPELESS', 'BC6H_UF16', 'BC6H_SF16']],
  [97, 'block-compressed', 16, ['BC7_TYPELESS', 'BC7_UNORM', 'BC7_UNORM_SRGB']],
  [100, 'plain', 4, ['AYUV']],
  [101, 'plain', 4, ['Y410']],
  [102, 'plain', 8, ['Y416']],
  [103, 'planar-video', [['R8_TYPELESS'], ['R8G8_TYPELESS', 2, 2]], ['NV12']],
  [104, 'planar-video', [['R16_TYPELESS'], ['R16G16_TYPELESS', 2, 2]], ['P010']],
  [105, 'planar-video', [['R16_TYPELESS'], ['R16G16_TYPELESS', 2, 2]], ['P016']],
  [107, 'packed-422', 4, ['YUY2']],
  [108, 'packed-422', 8, ['Y210']],
  [109, 'packed-422', 8, ['Y216']],
  [110, 'planar-video', [['R8_TYPELESS'], ['R8G8_TYPELESS', 4, 1]], ['NV11']],
  [111, 'palette', 1, ['AI44']],
  [112, 'palette', 1, ['IA44']],
  [113, 'palette', 1, ['P8']],
  [114, 'palette', 2, ['A8P8']],
  [115, 'plain', 2, ['B4G4R4A4_UNORM']],
  [130, 'planar-video', [['R8_TYPELESS'], ['R8G8_TYPELESS', 2, 1]], ['P208']],
  [131, 'planar-video', [['R8_TYPELESS'], ['R8_TYPELESS', 1, 2], ['R8_TYPELESS', 1, 2]], ['V208']],
  [132, 'planar-video', [['R8_TYPELESS'], ['R8_TYPELESS'], ['R8_TYPELESS']], ['V408']],
  [191, 'plain', 2, ['A4B4G4R4_UNORM']],
] as const;

/** Only its type is used, which keeps the rest of the table out of the public declarations. */
export const FORMAT_NAMES = /* @__PURE__ */ FORMAT_TABLE.flatMap(([, , , names]) => names);

/** The name of a `DXGI_FORMAT`, without that prefix. */
export type Format = (typeof FORMAT_NAMES)[number];
