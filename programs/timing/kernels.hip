// Kernels that do the work of published benchmarks, for tools/timing/validate.py. They need no HIP headers.

#define KERNEL extern "C" __attribute__((global)) void
#define INLINE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))

typedef float float4 __attribute__((ext_vector_type(4)));

INLINE unsigned item() { return __builtin_amdgcn_workitem_id_x(); }
INLINE unsigned width() { return __builtin_amdgcn_workgroup_size_x(); }
INLINE unsigned index() { return __builtin_amdgcn_workgroup_id_x() * width() + item(); }

INLINE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Streams: one double for each work-item. Their LDS, which is given at launch, only limits occupancy.

#define STREAM(name, margin, statement)                                                              \
    KERNEL name(double *out, const double *__restrict a, const double *__restrict b,                 \
                const double *__restrict c, long count) {                                            \
        long i = (int)index();                                                                       \
        if (i >= margin && i < count - margin) statement;                                            \
    }

STREAM(fill, 0, out[i] = 0.5)
STREAM(read, 0, if (a[i] == 7.0) out[i] = 1.0)
STREAM(scale, 0, out[i] = 3.0 * a[i])
STREAM(triad, 0, out[i] = a[i] * b[i] + c[i])
STREAM(stencil3, 1, out[i] = 0.3 * (a[i - 1] + a[i + 1]) - a[i])
STREAM(stencil5, 2, out[i] = 0.1 * (a[i - 2] + a[i + 2]) + 0.3 * (a[i - 1] + a[i + 1]) - a[i])

// Every work-group multiplies the two halves of the same array, over and over.

template <int HALF, int GROUP> INLINE void sweep(float4 *out, const float4 *data, int rounds, int zero) {
    float4 total = 0;
    const float4 *own = data + item();
#pragma unroll HALF == GROUP ? 8 : 1
    for (int round = 0; round < rounds; round++, own += zero) {
#pragma unroll 8
        for (int at = 0; at < HALF; at += GROUP) total += own[at] * own[HALF + at];
        total *= 0.9f;
    }
    if (total.x + total.y + total.z + total.w == 7.0f) *out = total;
}

KERNEL sweep8(float4 *out, const float4 *data, int rounds, int zero) { sweep<256, 256>(out, data, rounds, zero); }
KERNEL sweep256(float4 *out, const float4 *data, int rounds, int zero) { sweep<8192, 512>(out, data, rounds, zero); }

// Eight LDS loads and a store each round. `ways` lanes in a row share a bank; with 0, all share a word.
KERNEL banks(float *out, int rounds, int ways) {
    SHARED float rows[9 * 256];
    unsigned column = ways ? item() % ways * 32 + item() / ways : item() / 32;
    for (int round = 0; round < rounds; round++) {
        float total = 0;
        for (int row = 0; row < 8; row++) total += rows[256 * row + column];
        rows[256 * (round % 8) + item()] = total;
    }
    out[item()] = rows[item()];
}

// Applications. Their tiles are in global memory, as in the programs that were timed.

KERNEL gravity(float4 *out, float4 *bodies, float4 *tile, int count, float softening) {
    float4 own = bodies[index()];
    float x = 0, y = 0, z = 0;
    for (int first = 0; first < count; first += width()) {
        tile[item()] = bodies[first + item()];
        barrier();
        for (unsigned other = 0; other < width(); other++) {
            float dx = tile[other].x - own.x, dy = tile[other].y - own.y, dz = tile[other].z - own.z;
            float nearness = 1.0f / __builtin_sqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = tile[other].w * (nearness * nearness * nearness);
            x += pull * dx, y += pull * dy, z += pull * dz;
        }
        barrier();
    }
    out[index()] = own + float4{x, y, z, 0};
}

// Each work-item makes four rows of four columns. `quads` is the side of the matrices over four.
KERNEL multiply(float4 *out, float4 *left, float4 *right, float4 *tile, int quads) {
    int x = item(), y = __builtin_amdgcn_workitem_id_y(), side = width(), column = index();
    int band = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() + y;
    float4 sums[4] = {};
    for (int first = 0; first < quads; first += side) {
        for (int row = 0; row < 4; row++) tile[(4 * y + row) * side + x] = left[(4 * y + row) * quads + first + x];
        barrier();
        for (int step = 0; step < side; step++) {
            const float4 *from = right + 4 * (first + step) * quads + column;
            for (int row = 0; row < 4; row++) {
                float4 by = tile[(4 * y + row) * side + step];
                sums[row] += by.x * from[0] + by.y * from[quads] + by.z * from[2 * quads] + by.w * from[3 * quads];
            }
        }
        barrier();
    }
    for (int row = 0; row < 4; row++) out[(4 * band + row) * quads + column] = sums[row];
}

KERNEL convolve(int *out, unsigned *picture, float *weights, unsigned side, unsigned taps) {
    unsigned x = index() % side, y = index() / side;
    float total = 0.5f;
    for (unsigned down = 0; down < taps; down++)
        for (unsigned across = 0; across < taps; across++)
            total += picture[(y + down) * (side + taps - 1) + x + across] * weights[down * taps + across];
    out[index()] = total;
}

// A matrix times a vector, by rows or by columns. The sum stays in memory, since the pointers may alias.
KERNEL by_rows(float *out, float *matrix, float *vector, int side) {
    int own = index();
    for (int k = 0; k < side; k++) out[own] += matrix[own * side + k] * vector[k];
}

KERNEL by_columns(float *out, float *matrix, float *vector, int side) {
    int own = index();
    for (int k = 0; k < side; k++) out[own] += matrix[k * side + own] * vector[k];
}
