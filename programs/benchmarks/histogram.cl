// Atomics in LDS, then in global memory: histograms of one image, at a gain for each row of the grid.

#define BINS 256

kernel void histogram(global uint *histograms, global const uchar *image, uint pixels_per_item) {
    local uint bins[BINS];
    uint me = get_local_id(0), level = get_global_id(1), gain = 192 + 4 * level;
    global const uchar *block = image + get_group_id(0) * BINS * pixels_per_item;
    bins[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < pixels_per_item; i++)
        atomic_inc(&bins[min(block[i * BINS + me] * gain / 256, BINS - 1u)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&histograms[level * BINS + me], bins[me]);
}
