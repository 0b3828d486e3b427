// Each work-group adds up its weighted values in LDS, and adds the sum to the total.
// It needs no HIP headers. docs/code-objects.md builds and runs it.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

constexpr int GROUP_SIZE = 256;

__constant__ int weights[4] = {1, 2, 3, 4};

__device__ void synchronise() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__device__ __attribute__((noinline)) int weigh(int value, unsigned index) {
    return value * weights[index % 4];
}

extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(GROUP_SIZE, GROUP_SIZE))) void
reduce(int *total, const int *values) {
    __shared__ int sums[GROUP_SIZE];
    unsigned item = __builtin_amdgcn_workitem_id_x();
    unsigned index = __builtin_amdgcn_workgroup_id_x() * GROUP_SIZE + item;
    sums[item] = weigh(values[index], index);
    for (unsigned half = GROUP_SIZE / 2; half > 0; half /= 2) {
        synchronise();
        if (item < half)
            sums[item] += sums[item + half];
    }
    if (item == 0)
        __atomic_fetch_add(total, sums[0], __ATOMIC_RELAXED);
}
