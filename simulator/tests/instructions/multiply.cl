// C = A * B for 128 by 128 floats that hold small integers. Each wave computes one tile with one instruction.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define N 128
#define SAME(x) (x)
#define BF16(x) (short)(__builtin_astype(x, uint) >> 16)
#define FP8(x) (char)__builtin_amdgcn_cvt_pk_fp8_f32(x, 0.0f, 0, false)

// Each lane supplies COUNT neighbouring elements of a row of A and of a column of B, and gets rows of the
// result in bands of HEIGHT.
#define KERNEL(name, SIZE, Element, COUNT, CONVERT, Sum, HEIGHT, MULTIPLY)                            \
  kernel void tile##SIZE##_##name(global const float *A, global const float *B, global float *C) {    \
    const int lane = __builtin_amdgcn_workitem_id_x(), bands = 64 / SIZE;                             \
    const int top = SIZE * __builtin_amdgcn_workgroup_id_y();                                         \
    const int column = SIZE * __builtin_amdgcn_workgroup_id_x() + lane % SIZE;                        \
    Sum __attribute__((ext_vector_type(SIZE * SIZE / 64))) c = 0;                                     \
    for (int k = lane / SIZE * COUNT, step = 0; step < N / (bands * COUNT); step++, k += bands * COUNT) { \
      Element __attribute__((ext_vector_type(COUNT))) a, b;                                           \
      for (int i = 0; i < COUNT; i++) {                                                               \
        a[i] = CONVERT(A[(top + lane % SIZE) * N + k + i]);                                           \
        b[i] = CONVERT(B[(k + i) * N + column]);                                                      \
      }                                                                                               \
      c = MULTIPLY;                                                                                   \
    }                                                                                                 \
    for (int i = 0; i < SIZE * SIZE / 64; i++)                                                        \
      C[(top + (i / HEIGHT * bands + lane / SIZE) * HEIGHT + i % HEIGHT) * N + column] = c[i];        \
  }

#define MFMA(name, a, b) __builtin_amdgcn_mfma_##name(a, b, c, 0, 0, 0)
#define AS(Type, name) MFMA(name, __builtin_astype(a, Type), __builtin_astype(b, Type))

KERNEL(f32, 16, float, 1, SAME, float, 4, MFMA(f32_16x16x4f32, a[0], b[0]))
KERNEL(f16, 32, half, 4, SAME, float, 4, MFMA(f32_32x32x8f16, a, b))

#if defined(__gfx908__) || defined(__gfx90a__)
KERNEL(i8, 16, char, 4, SAME, int, 4, AS(int, i32_16x16x16i8))
KERNEL(early_bf16, 32, short, 2, BF16, float, 4, MFMA(f32_32x32x4bf16, a, b))
#else
KERNEL(i8, 32, char, 8, SAME, int, 4, AS(long, i32_32x32x16_i8))
KERNEL(fp8, 16, char, 8, FP8, float, 4, AS(long, f32_16x16x32_fp8_fp8))
#endif

#ifndef __gfx908__
KERNEL(bf16, 16, short, 4, BF16, float, 4, MFMA(f32_16x16x16bf16_1k, a, b))
KERNEL(f64, 16, double, 1, SAME, double, 1, MFMA(f64_16x16x4f64, a[0], b[0]))
#endif

#ifdef __gfx950__
typedef float float32 __attribute__((ext_vector_type(32)));
typedef uint uint6 __attribute__((ext_vector_type(6)));

// Scaled down by 2 on the way to six bits, and up again by the instruction.
static int8 fp6(float32 values) {
  float16 even, odd;
  for (int i = 0; i < 16; i++)
    even[i] = values[2 * i], odd[i] = values[2 * i + 1];
  uint6 packed = __builtin_amdgcn_cvt_scalef32_2xpk16_fp6_f32(even, odd, 2.0f);
  return (int8)(packed[0], packed[1], packed[2], packed[3], packed[4], packed[5], 0, 0);
}

#define SCALED(name, a, b, format, scale_a, scale_b) \
  __builtin_amdgcn_mfma_scale_f32_##name##_f8f6f4(a, b, c, format, format, 0, scale_a, 0, scale_b)

KERNEL(wide_f16, 16, half, 8, SAME, float, 4, MFMA(f32_16x16x32_f16, a, b))
KERNEL(wide_i8, 32, char, 16, SAME, int, 4, AS(int4, i32_32x32x32_i8))
KERNEL(scaled_fp6, 32, float, 32, SAME, float, 4, SCALED(32x32x64, fp6(a), fp6(b), 2, 128, 128))
KERNEL(scaled_fp8, 16, char, 32, FP8, float, 4,
       SCALED(16x16x128, __builtin_astype(a, int8), __builtin_astype(b, int8), 0, 130, 124))
#endif
