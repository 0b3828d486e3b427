// Kernels that do the work of published benchmarks, for tools/timing/validate.py.

#include "prelude.h"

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

// The same round and round arrays of LENGTH doubles, which stay in some cache.

#define LAPS(name, LENGTH, statement)                                                                \
    KERNEL name##_##LENGTH(double *out, const double *__restrict a, const double *__restrict b,      \
                           const double *__restrict c, long count) {                                 \
        long i = (int)(index() % LENGTH);                                                            \
        if (i < count) statement;                                                                    \
    }
#define ALL_LAPS(LENGTH)                                                                             \
    LAPS(read, LENGTH, if (a[i] == 7.0) out[i] = 1.0)                                                \
    LAPS(scale, LENGTH, out[i] = 3.0 * a[i])                                                         \
    LAPS(triad, LENGTH, out[i] = a[i] * b[i] + c[i])

ALL_LAPS(24545)
ALL_LAPS(139233)
ALL_LAPS(3383265)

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
