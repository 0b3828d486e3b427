"""Triton kernels of the kinds that people write for CDNA. `tools/conformance/triton_kernels.py` runs them."""

import triton
import triton.language as tl


@triton.jit
def matmul(c, a, b, m, n, k, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr):
    """c = a @ b, for row-major matrices of any size. Each program makes one tile of c."""
    rows = tl.program_id(0) * TILE_M + tl.arange(0, TILE_M)[:, None]
    columns = tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)[None, :]
    total = tl.zeros((TILE_M, TILE_N), c.dtype.element_ty)
    for start in range(0, k, TILE_K):
        inner = start + tl.arange(0, TILE_K)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def scaled_matmul(c, a, a_scales, b, b_scales, SIZE: tl.constexpr, K: tl.constexpr, FORMAT: tl.constexpr):
    """One tile of a @ b, where each 32 elements along k share a power of two."""
    outer, inner, blocks = tl.arange(0, SIZE), tl.arange(0, K), tl.arange(0, K // 32)
    left = tl.load(a + outer[:, None] * K + inner[None, :])
    right = tl.load(b + inner[:, None] * SIZE + outer[None, :])
    scales = outer[:, None] * (K // 32) + blocks[None, :]
    product = tl.dot_scaled(
        left, tl.load(a_scales + scales), FORMAT, right, tl.load(b_scales + scales), FORMAT
    )
    tl.store(c + outer[:, None] * SIZE + outer[None, :], product)


@triton.jit
def softmax(out, values, width, TILE: tl.constexpr):
    """Of each row."""
    columns = tl.arange(0, TILE)
    places = tl.program_id(0) * width + columns
    row = tl.load(values + places, columns < width, float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + places, weights / tl.sum(weights), columns < width)


@triton.jit
def running_sum(out, values, width, TILE: tl.constexpr):
    """Along each row."""
    columns = tl.arange(0, TILE)
    places = tl.program_id(0) * width + columns
    tl.store(out + places, tl.cumsum(tl.load(values + places, columns < width, 0)), columns < width)


@triton.jit
def column_norms(out, values, width, TILE: tl.constexpr):
    """Adds the squares of each row, once it is normalised, to `out`."""
    columns = tl.arange(0, TILE)
    row = tl.load(values + tl.program_id(0) * width + columns, columns < width, 0.0).to(tl.float32)
    row *= tl.rsqrt(tl.sum(row * row))
    tl.atomic_add(out + columns, row * row, columns < width)


@triton.jit
def attention(out, queries, keys, values, length, scale, TILE: tl.constexpr, HEAD: tl.constexpr):
    """Causal attention of one head, with the softmax kept up to date tile by tile."""
    first = tl.program_id(0) * TILE
    rows, features = first + tl.arange(0, TILE)[:, None], tl.arange(0, HEAD)[None, :]
    query = tl.load(queries + rows * HEAD + features, rows < length, 0.0)
    peak = tl.full((TILE,), float("-inf"), tl.float32)
    mass = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, HEAD), tl.float32)
    for start in range(0, first + TILE, TILE):
        seen = start + tl.arange(0, TILE)
        places, is_there = seen[:, None] * HEAD + features, seen[:, None] < length
        scores = tl.dot(query, tl.trans(tl.load(keys + places, is_there, 0.0))) * scale
        scores = tl.where(seen[None, :] <= rows, scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        value = tl.load(values + places, is_there, 0.0)
        total = tl.dot(weights.to(value.dtype), value, total * decay[:, None])
        peak, mass = new_peak, mass * decay + tl.sum(weights, 1)
    tl.store(out + rows * HEAD + features, total / mass[:, None], rows < length)
