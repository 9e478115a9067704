/* The size of a register tile on the instruction set being compiled.
 *
 *     16 registers:  6 rows by 2 vectors of sums, 2 vectors of b, 1 or 2 for a and its product
 *     32 registers:  8 rows by 3 vectors of sums, 3 vectors of b, and the rest for a */
#ifndef OM_MATMUL_KERNELS_REGISTERS_H
#define OM_MATMUL_KERNELS_REGISTERS_H

#include "core/dispatch.h"
#include "matmul/kernels.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

#if VEC_BYTES == 64 || defined(__aarch64__)
#define MANY_REGISTERS 1
#else
#define MANY_REGISTERS 0
#endif

enum {
    TILE_ROWS = MANY_REGISTERS ? 8 : 6,
    TILE_VECTORS = MANY_REGISTERS ? 3 : 2,
    PANEL_COLUMNS = TILE_VECTORS * LANES32,
};

extern const matmul_copy_kernels OM_PER_ISA(om_matmul_copy_kernels);
#define COPIES OM_PER_ISA(om_matmul_copy_kernels)

/* Defines a kernel for each dtype from an INLINE function, whose last argument is the dtype. */
#define DEFINE_FOR_DTYPES(name, type, function, ...) \
    static void f32_##name(const type *work) {       \
        function(work, __VA_ARGS__, OM_FLOAT32);     \
    }                                                \
    static void bf16_##name(const type *work) {      \
        function(work, __VA_ARGS__, OM_BFLOAT16);    \
    }                                                \
    static void f16_##name(const type *work) {       \
        function(work, __VA_ARGS__, OM_FLOAT16);     \
    }
/* A table of those kernels, of length DTYPES, whose index is dtype_index. */
#define FOR_DTYPES(name) \
    { f32_##name, bf16_##name, f16_##name }
enum { DTYPES = 3 };

INLINE int dtype_index(om_dtype dtype) {
    return dtype == OM_FLOAT32 ? 0 : dtype == OM_BFLOAT16 ? 1 : 2;
}

/* The inputs of a product may lie at any address. */
typedef float __attribute__((aligned(1))) float_in_memory;

/* Unlike vec_load and vec_store, these need no cast, for which gcc may spend a second register. */
typedef vf32 __attribute__((aligned(1), may_alias)) vf32_in_memory;

INLINE vf32 load_sum(const void *from) {
    return *(const vf32_in_memory *)from;
}

INLINE void store_sum(void *to, vf32 value) {
    *(vf32_in_memory *)to = value;
}

/* Puts a vector in a register at this point of the source. VEC_KEEP_ORDER does so only for AVX2. */
#if defined(__FMA__) || (defined(__SSE2__) && VEC_BYTES == 16)
#define PIN(value) __asm__ volatile("" : "+v"(value))
#elif defined(OM_TARGET_NEON)
#define PIN(value) __asm__ volatile("" : "+w"(value))
#else
#define PIN(value) (void)0
#endif

/* sum + x y, in the register that holds the sum, and in the order of the source. Given the choice,
 * compilers overwrite a factor instead, or load factors early, and then run out of registers. */
INLINE vf32 accumulate(vf32 sum, vf32 x, vf32 y) {
#if defined(__FMA__)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
#elif defined(__SSE2__) && VEC_BYTES == 16
    sum += x * y;
    PIN(sum);
#elif defined(OM_TARGET_NEON)
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(x), "w"(y));
#else
    sum = f32_mul_add(x, y, sum);
#endif
    return sum;
}

/* Hiding each row's address keeps the compiler from computing all of them ahead of the loop, where
 * they would only be spilled. */
INLINE char *next_row(char *row, int64_t stride) {
    __asm__("" : "+r"(row));
    return row + stride;
}

/* f32_load for a loop with no register to spare: the shuffle's indices stay in memory. */
INLINE vf32 load_factor(const char *from, om_dtype dtype) {
#if VEC_BYTES == 32 && defined(__AVX2__)
    if (dtype == OM_BFLOAT16) {
        static const vu32 order = {0x01008080, 0x03028080, 0x05048080, 0x07068080,
                                   0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
        vf32 value = (vf32)_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
        __asm__ volatile("vpshufb %1, %0, %0" : "+x"(value) : "m"(order));
        return value;
    }
#endif
    vf32 value = dtype == OM_FLOAT32 ? load_sum(from) : f32_load(from, dtype);
    PIN(value);
    return value;
}

#endif
