/* Loading and storing elements: of a known type in vectors, and of any dtype one by one. */
#ifndef OM_CUDA_ELEMENTS_CUH
#define OM_CUDA_ELEMENTS_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#include "cuda/support.cuh"

namespace om {

/* Aligned so that it is loaded by one instruction, or by several of 16 bytes each. */
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Pack {
    T at[COUNT];
};

/* Keeps a pointer to global memory in registers. The compiler would otherwise compute it anew for
 * each access that has a condition. */
template <class T> DEVICE T *pinned(T *pointer) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

/* Rounds once. */
template <class To, class From> DEVICE To convert(From value) {
    if constexpr (std::is_same_v<From, To>)
        return value;
    else if constexpr (std::is_same_v<From, __half>)
        return (To)__half2float(value);
    else if constexpr (std::is_same_v<From, __nv_bfloat16>)
        return (To)__bfloat162float(value);
    else if constexpr (std::is_same_v<To, __half> && std::is_same_v<From, float>)
        return __float2half_rn(value);
    else if constexpr (std::is_same_v<To, __half>)
        return __double2half((double)value);
    else if constexpr (std::is_same_v<To, __nv_bfloat16> && std::is_same_v<From, float>)
        return __float2bfloat16_rn(value);
    else if constexpr (std::is_same_v<To, __nv_bfloat16>)
        return __double2bfloat16((double)value);
    else
        return (To)value; // NOLINT(bugprone-signed-char-misuse): int8 values are numbers
}

// clang-format off
#define OM_EACH_REAL_DTYPE(X)                                                              \
    X(OM_INT8, int8_t) X(OM_UINT8, uint8_t) X(OM_INT16, int16_t) X(OM_UINT16, uint16_t)    \
    X(OM_INT32, int32_t) X(OM_UINT32, uint32_t) X(OM_INT64, int64_t) X(OM_UINT64, uint64_t) \
    X(OM_FLOAT16, __half) X(OM_BFLOAT16, __nv_bfloat16) X(OM_FLOAT32, float) X(OM_FLOAT64, double)
// clang-format on

template <class Value> OUT_OF_LINE Value load_any(const char *from, om_dtype dtype) {
#define OM_LOAD(name, T) \
    case name:           \
        return convert<Value>(*reinterpret_cast<const T *>(from));
    switch (dtype) {
        OM_EACH_REAL_DTYPE(OM_LOAD)
    default:
        return (Value)(*from != 0);
    }
}

template <class Value> OUT_OF_LINE void store_any(char *to, om_dtype dtype, Value value) {
#define OM_STORE(name, T)                               \
    case name:                                          \
        *reinterpret_cast<T *>(to) = convert<T>(value); \
        return;
    switch (dtype) {
        OM_EACH_REAL_DTYPE(OM_STORE)
    default:
        *to = (char)(value != 0);
    }
}

/* Stands for the element type of a tensor whose dtype is known only at run time. */
struct Any {};

constexpr int QUAD = 4;

/* Up to four elements, `step` bytes apart. */
struct Quad {
    char *first;
    int64_t step;
    int count; /* may be negative, or above four */
    om_dtype dtype;

    /* The four as one aligned vector, or null. A negative step reverses them there. */
    template <class T> METHOD Pack<T, QUAD> *vector() const {
        constexpr int64_t SIZE = sizeof(T);
        if (count < QUAD || (step != SIZE && step != -SIZE))
            return nullptr;
        char *lowest = step < 0 ? first - (QUAD - 1) * SIZE : first;
        return (uintptr_t)lowest % alignof(Pack<T, QUAD>) == 0
                   ? reinterpret_cast<Pack<T, QUAD> *>(lowest)
                   : nullptr;
    }

    /* Gives 0 beyond `count`. */
    template <class T, class Value> METHOD void load(Value (&values)[QUAD]) const {
        if constexpr (std::is_same_v<T, Any>) {
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                values[k] = k < count ? load_any<Value>(first + k * step, dtype) : 0;
        } else if (const Pack<T, QUAD> *from = vector<T>()) {
            const Pack<T, QUAD> pack = *from;
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                values[k] = convert<Value>(step < 0 ? pack.at[QUAD - 1 - k] : pack.at[k]);
        } else {
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                values[k] =
                    k < count ? convert<Value>(*reinterpret_cast<T *>(first + k * step)) : 0;
        }
    }

    template <class T, class Value> METHOD void store(const Value (&values)[QUAD]) const {
        if constexpr (std::is_same_v<T, Any>) {
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                if (k < count)
                    store_any(first + k * step, dtype, values[k]);
        } else if (Pack<T, QUAD> *to = vector<T>()) {
            Pack<T, QUAD> pack;
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                pack.at[k] = convert<T>(step < 0 ? values[QUAD - 1 - k] : values[k]);
            *to = pack;
        } else {
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                if (k < count) // NOLINTNEXTLINE(clang-analyzer-core.*): `first` is never null
                    *reinterpret_cast<T *>(first + k * step) = convert<T>(values[k]);
        }
    }
};

/* How many of a quad exist, when `left` elements do. */
DEVICE int quad_count(int64_t left) {
    return (int)greatest_of<int64_t>(least_of<int64_t>(left, QUAD), 0);
}

} // namespace om

#endif
