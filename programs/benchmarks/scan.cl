// LDS with many barriers and little work between them: prefix sums of a group's values, taken repeatedly.

#define GROUP 256

kernel void scan(global uint *sums, global const uint *values, uint order) {
    local uint partial[GROUP];
    uint id = get_global_id(0), me = get_local_id(0);
    partial[me] = values[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pass = 0; pass < order; pass++) {
        for (uint distance = 1; distance < GROUP; distance *= 2) {
            uint earlier = me >= distance ? partial[me - distance] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            partial[me] += earlier;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    sums[id] = partial[me];
}
