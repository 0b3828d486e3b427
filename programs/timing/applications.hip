// The algorithms of the programs that sarchlab/mgpusim timed, with their index types and their use of memory.

#include "prelude.h"

KERNEL add(float *__restrict out, const float *__restrict a, const float *__restrict b, int columns, int rows) {
    int own = (group_y() * height() + item_y()) * columns + index();
    if (own < columns * rows) out[own] = a[own] + b[own];
}

// This tile and the next are in global memory.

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
    int x = item(), y = item_y(), side = width(), column = index();
    int band = group_y() * height() + y;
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

// The same, but the sum starts at zero.
KERNEL afresh_by_rows(float *out, float *matrix, float *vector, int side) {
    int own = index();
    out[own] = 0;
    for (int k = 0; k < side; k++) out[own] += matrix[own * side + k] * vector[k];
}

KERNEL afresh_by_columns(float *out, float *matrix, float *vector, int side) {
    int own = index();
    out[own] = 0;
    for (int k = 0; k < side; k++) out[own] += matrix[k * side + own] * vector[k];
}

KERNEL rectify(float *out, float *in, int count) {
    int own = index();
    if (own < count) out[own] = in[own] > 0 ? in[own] : 0;
}

// Each work-item turns four rows of four columns, and work-groups take their tiles along diagonals.
KERNEL transpose(float4 *__restrict out, float4 *__restrict in, unsigned quads, unsigned tiles) {
    extern SHARED float4 staged[];
    unsigned side = width(), down = group(), across = (group() + group_y()) % tiles;
    int from = 4 * (down * side + item_y()) * quads + across * side + item();
    int to = 4 * (across * side + item_y()) * quads + down * side + item();
    for (int row = 0; row < 4; row++) staged[(4 * item_y() + row) * side + item()] = in[from + row * quads];
    barrier();
    float4 block[4];
    for (int row = 0; row < 4; row++) block[row] = staged[(4 * item() + row) * side + item_y()];
    for (int row = 0; row < 4; row++)
        out[to + row * quads] = float4{block[0][row], block[1][row], block[2][row], block[3][row]};
}

// Samples before the first come from `earlier`.
KERNEL filter(float *out, float *samples, float *earlier, float *weights, unsigned taps) {
    unsigned own = index();
    float total = 0;
    for (unsigned back = 0; back < taps; back++) {
        if (back <= own) total += weights[back] * samples[own - back];
        else total += weights[back] * earlier[taps + own - back];
    }
    out[own] = total;
}

// The nearest centre to each point. Points are stored by dimension.
KERNEL nearest(int *out, float *points, float *centres, int count, int choices, int dimensions) {
    unsigned own = index();
    if (own >= count) return;
    int best = 0;
    float least = __FLT_MAX__;
    for (int choice = 0; choice < choices; choice++) {
        float square = 0;
        for (int axis = 0; axis < dimensions; axis++) {
            float gap = points[axis * count + own] - centres[choice * dimensions + axis];
            square += gap * gap;
        }
        if (square < least) least = square, best = choice;
    }
    out[own] = best;
}

// A matrix in compressed rows times a vector, with a work-item for each row.
KERNEL sparse(float *__restrict out, const int *__restrict starts, const int *__restrict columns,
              const float *__restrict values, const float *__restrict vector, int rows) {
    int own = index();
    if (own >= rows) return;
    float total = 0;
    for (int at = starts[own], end = starts[own + 1]; at < end; at++) total += values[at] * vector[columns[at]];
    out[own] = total;
}

// Nine points. A wave, laid along y, takes 16 rows of 64 columns through LDS, and its outer lanes fetch the border.
KERNEL smooth(float *out, float *in, int pitch, float centre, float edge, float corner) {
    constexpr int ROWS = 16;
    SHARED float tile[(ROWS + 2) * 66];
    int lane = item_y(), span = height() + 2;
    int near = item() * span + lane + 1, far = (group() * ROWS + item()) * pitch + group_y() * height() + lane + 1;
    auto fetch = [&](int aside) {
        for (int row = 0; row < ROWS + 2; row++) tile[near + row * span + aside] = in[far + row * pitch + aside];
    };
    fetch(0);
    if (lane == 0) fetch(-1);
    if (lane == span - 3) fetch(1);
    barrier();
    for (int row = 1; row <= ROWS; row++) {
        auto at = [&](int down, int aside) { return tile[near + (row + down) * span + aside]; };
        out[far + row * pitch] = centre * at(0, 0) + edge * (at(-1, 0) + at(1, 0) + at(0, 1) + at(0, -1)) +
                                 corner * (at(-1, 1) + at(1, 1) + at(-1, -1) + at(1, -1));
    }
}

struct Pair {
    unsigned x, y;
};

// Makes a column of each window of some pictures, for a convolution by matrix multiplication.
KERNEL unfold(float *out, float *in, Pair size, Pair window, Pair step, Pair margin, Pair spread, unsigned planes,
              unsigned pictures) {
    int across = (size.x + 2 * margin.x - (window.x - 1) * spread.x - 1) / step.x + 1;
    int down = (size.y + 2 * margin.y - (window.y - 1) * spread.y - 1) / step.y + 1;
    int picture = index() / (across * down), place = index() % (across * down);
    if (picture >= (int)pictures) return;
    int left = place % across * step.x - margin.x, top = place / across * step.y - margin.y;
    int breadth = window.x, area = window.x * window.y, rows = area * planes;
    for (int row = 0; row < rows; row++) {
        int x = left + row % breadth * spread.x, y = top + row % area / breadth * spread.y;
        int from = ((picture * planes + row / area) * size.y + y) * size.x + x;
        int to = row * across * down * pictures + index();
        out[to] = x >= 0 && y >= 0 && x < (int)size.x && y < (int)size.y ? in[from] : 0;
    }
}
