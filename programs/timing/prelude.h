// What the kernels need of HIP, so that they compile without its headers.

#define KERNEL extern "C" __attribute__((global)) void
#define INLINE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))

typedef float float4 __attribute__((ext_vector_type(4)));

INLINE unsigned item() { return __builtin_amdgcn_workitem_id_x(); }
INLINE unsigned item_y() { return __builtin_amdgcn_workitem_id_y(); }
INLINE unsigned group() { return __builtin_amdgcn_workgroup_id_x(); }
INLINE unsigned group_y() { return __builtin_amdgcn_workgroup_id_y(); }
INLINE unsigned height() { return __builtin_amdgcn_workgroup_size_y(); }
INLINE unsigned width() { return __builtin_amdgcn_workgroup_size_x(); }
INLINE unsigned index() { return group() * width() + item(); }

INLINE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
