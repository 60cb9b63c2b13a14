"""Slow, literal versions of the descriptors. Each takes a uint8 (H, W, 3) array."""

import itertools
import json
import math
from importlib.resources import files

import numpy as np

TABLES = json.loads(files("cbir.descriptors").joinpath("tables.json").read_text())


def split(image):
    return np.moveaxis(image.astype(np.int64), -1, 0)


def grey(image):
    return image.astype(np.int64).sum(-1) // 3


def repeat_short_sides(array):
    for axis in (0, 1):
        if array.shape[axis] < 8:
            array = array.repeat(8, axis)
    return array


def hue_parts(image):
    r, g, b = rgb = split(image)
    high, low = rgb.max(0), rgb.min(0)
    d = high - low
    n = np.select([r == high, g == high], [g - b + 6 * d * (g < b), 2 * d + b - r], 4 * d + r - g)
    return high, low, d, n


def hsv_bins(image):
    r, g, b = split(image)
    high, _, d, n = hue_parts(image)
    n = np.where((r > g) & (g == b), 6 * d, n)
    saturation = 255 * d // np.maximum(high, 1)
    hue = 255 * n // np.maximum(6 * d, 1)
    return 64 * (high // 64) + 16 * (saturation // 64) + hue // 16


def scalable_color(image):
    bins = hsv_bins(image)
    a = []
    for count in np.bincount(bins.ravel(), minlength=256):
        w = math.floor(2047 * count / bins.size + 0.49999)
        a.append(min(15, math.floor(15 * (w / 818.8) ** 0.4 + 0.5)))
    used = 0
    for stride in (1, 16, 64, 2, 32, 128, 4, 8):
        used |= stride
        for i in range(256):
            if not i & used:
                a[i], a[i + stride] = a[i] + a[i + stride], a[i + stride] - a[i]
    table = TABLES["scalable_color"]
    limit = 2 ** (np.array(table["bits"]) - 1) - 1
    return np.clip(np.array(a)[table["order"]] - table["offset"], -limit, limit).tolist()


def hmmd_bins(image):
    high, low, d, n = hue_parts(image)
    total = (high + low + 1) // 2
    hue = (120 * n + d) // np.maximum(2 * d, 1) % 360
    bins = np.zeros_like(d)
    rows = [(0, 1, 32, 224), (6, 4, 8, 192), (20, 16, 4, 128), (60, 16, 4, 64), (110, 16, 4, 0)]
    for lo, nh, ns, base in rows:
        level = np.minimum(ns - 1, (2 * total - lo) * ns // (2 * (255 - lo)))
        bins = np.where(d >= lo, base + ns * (hue * nh // 360) + level, bins)
    return bins


def window_shares(image):
    height, width, _ = image.shape
    k = 2 ** max(0, math.floor(math.log2(height * width) / 2 - 7.5))
    kept = image[::k, ::k][: max(1, height // k), : max(1, width // k)]
    bins = repeat_short_sides(hmmd_bins(kept))
    windows = np.lib.stride_tricks.sliding_window_view(bins, (8, 8)).reshape(-1, 64)
    present = np.zeros((len(windows), 256), bool)
    np.put_along_axis(present, windows, True, axis=1)
    return present.sum(0) / len(windows)


def color_structure(image):
    borders = [1e-12, 0.037, 0.08, 0.195, 0.32, 1]
    levels, first = [25, 20, 35, 35, 140], [1, 26, 46, 81, 116]

    def quantize(v):
        i = max(i for i in range(5) if borders[i] <= v)
        t0, t1 = borders[i : i + 2]
        return min(255, math.floor(first[i] + (v - t0) * (levels[i] / (t1 - t0))))

    return [quantize(v) if v else 0 for v in window_shares(image)]


def ycbcr(image):
    r, g, b = split(image)
    t = 299 * r + 587 * g + 114 * b
    return (
        np.floor(219 * ((0.299 * r + 0.587 * g + 0.114 * b) / 256) + 16.5).astype(np.int64),
        (987 * (1000 * b - t) + 257_000_000) // 2_000_000,
        (4991 * (1000 * r - t) + 1_028_000_000) // 8_000_000,
    )


def luma_dc(z):
    pieces = [z // 4, 16 + (z - 64) // 2, z - 64, 96 + (z - 160) // 2, 112 + (z - 192) // 4]
    return pieces[sum(z >= border for border in (64, 96, 160, 192))] // 2


def chroma_dc(z):
    pieces = [0, (z - 64) // 4, 8 + (z - 96) // 2, z - 96]
    pieces += [48 + (z - 144) // 2, 56 + (z - 160) // 4, 63]
    return pieces[sum(z >= border for border in (64, 96, 112, 144, 160, 192))]


def ac(a):
    a = min(max(a, -256), 239)
    u = abs(a) if abs(a) < 64 else 32 + abs(a) // 2 if abs(a) < 128 else 64 + abs(a) // 4
    return (132 + (u if a > 0 else -u)) // 8


def layout_values(cells):
    dct = np.array(TABLES["color_layout"]["dct"])
    y, cb, cr = np.floor(dct @ cells @ dct.T + 0.499999).astype(int).reshape(3, 64).tolist()
    values = [luma_dc(y[0] // 8)] + [ac(math.trunc(y[k] / 2)) for k in (1, 8, 16, 9, 2)]
    for f in (cb, cr):
        values += [chroma_dc(f[0] // 8), ac(f[1]), ac(f[8])]
    return values


def color_layout(image):
    planes = np.stack(ycbcr(repeat_short_sides(image)))
    rows, columns = (8 * np.arange(side) // side for side in planes.shape[1:])
    cells = np.zeros((3, 8, 8))
    for i, j in itertools.product(range(8), repeat=2):
        cell = planes[:, rows == i][:, :, columns == j]
        cells[:, i, j] = cell.sum((1, 2)) // cell[0].size
    return layout_values(cells)


def enlarge(g):
    height, width = g.shape
    z = 70 / min(height, width)
    y, x = (np.arange(math.floor(side * z + 0.5)) / z for side in g.shape)
    y, x = y[:, None], x[None]
    y0, x0 = y.astype(int), x.astype(int)

    def at(row, column):
        return g[np.minimum(row, height - 1), np.minimum(column, width - 1)]

    top = at(y0, x0) + (x - x0) * (at(y0, x0 + 1) - at(y0, x0))
    bottom = at(y0 + 1, x0) + (x - x0) * (at(y0 + 1, x0 + 1) - at(y0 + 1, x0))
    return np.floor(top + (y - y0) * (bottom - top) + 0.5).astype(np.int64)


def edge_histogram(image):
    g = grey(image)
    if min(g.shape) < 70:
        g = enlarge(g)
    height, width = g.shape
    b = max(2, 2 * math.floor(math.sqrt(width * height // 1100) / 2))
    counts, blocks = np.zeros((16, 5)), np.zeros(16)
    for y, x in itertools.product(range(0, height - b + 1, b), range(0, width - b + 1, b)):
        sums = g[y : y + b, x : x + b].reshape(2, b // 2, 2, b // 2).sum((1, 3))
        p, q, r, s = (sums.ravel() / (b // 2) ** 2).tolist()
        strengths = [
            abs((p + r) - (q + s)),
            abs((p + q) - (r + s)),
            math.sqrt(2) * abs(p - s),
            math.sqrt(2) * abs(q - r),
            2 * abs(((p - q) - r) + s),
        ]
        sub_image = 4 * (4 * y // height) + 4 * x // width
        blocks[sub_image] += 1
        if max(strengths) >= 11:
            counts[sub_image, strengths.index(max(strengths))] += 1
    shares = counts / np.maximum(blocks, 1)[:, None]
    return np.abs(shares[..., None] - TABLES["edge_histogram"]["levels"]).argmin(2).ravel().tolist()


def region_shape(image):
    y, x = np.nonzero(grey(image) < 128)
    if len(x) < 2:
        return [0] * 35
    x, y = x - x.mean(), y - y.mean()
    r_max = np.hypot(x, y).max()
    u, v = np.clip(50 + 50 * x / r_max, 0, 100), np.clip(50 + 50 * y / r_max, 0, 100)
    grid = np.zeros((102, 102))
    for i, j in itertools.product((u.astype(int), u.astype(int) + 1), (v // 1, v // 1 + 1)):
        np.add.at(grid, (i, j.astype(int)), (1 - abs(u - i)) * (1 - abs(v - j)))
    i, j = np.nonzero(grid)
    rho, theta = np.sqrt((i - 50) ** 2 + (j - 50) ** 2), np.arctan2(j - 50, i - 50)
    values = []
    for m, n in itertools.product(range(12), range(3)):
        basis = np.cos(np.pi * n * rho / 50) * np.exp(-1j * m * theta) * (rho < 50)
        magnitude = abs((grid[i, j] * basis).sum()) / len(x)
        values.append(sum(t < magnitude for t in TABLES["region_shape"]["thresholds"]))
    return values[1:]
