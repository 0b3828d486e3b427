// LDS with barriers: the product of two square matrices, a tile at a time.

#define TILE 16

kernel void matmul(global float *c, global const float *a, global const float *b, uint n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    uint column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float sum = 0.0f;
    for (uint base = 0; base < n; base += TILE) {
        a_tile[y][x] = a[row * n + base + x];
        b_tile[y][x] = b[(base + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
